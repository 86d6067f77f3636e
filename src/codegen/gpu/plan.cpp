#include "codegen/gpu/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace stanchion::codegen::gpu {

int64_t Storage::position(int64_t element, int chain) const {
  return is_shared() ? element : (chain / lanes * size + element) * lanes + chain % lanes;
}

size_t Storage::bytes(int chains) const {
  const int64_t copies = is_shared() ? 1 : (chains + lanes - 1) / lanes * lanes;
  return static_cast<size_t>(size * copies) * element_bytes();
}

int Plan::add(Storage storage) {
  storages.push_back(std::move(storage));
  return static_cast<int>(storages.size()) - 1;
}

int Plan::add_table(std::string name, std::vector<int32_t> values) {
  const int64_t size = std::ssize(values);
  ir::Module holder;
  holder.add_data({.type = ir::Type::Int, .dims = {size}, .ints = std::move(values)});
  return add({.name = std::move(name), .type = ir::Type::Int, .size = size, .contents = holder.data[0]});
}

bool Plan::has_host_segment() const {
  return std::ranges::any_of(steps, [](const Step& step) { return std::holds_alternative<HostSegment>(step); });
}

std::vector<const Kernel*> Plan::kernels() const {
  std::vector<const Kernel*> result;
  const auto collect = [&](const std::vector<Step>& list) {
    for (const Step& step : list) {
      if (const auto* kernel = std::get_if<Kernel>(&step)) result.push_back(kernel);
    }
  };
  collect(steps);
  std::ranges::for_each(trajectories.chores, collect);
  return result;
}

std::vector<const ir::Function*> Plan::kernel_functions() const {
  std::vector<const ir::Function*> functions;
  for (const Kernel* kernel : kernels()) {
    if (std::ranges::count(functions, kernel->function.get()) == 0) functions.push_back(kernel->function.get());
  }
  return functions;
}

std::string Plan::describe(const Step& step) const {
  if (const auto* kernel = std::get_if<Kernel>(&step)) {
    return fmt::format("{}: {}, {} groups", kernel->function->name, kernel->purpose, kernel->groups);
  }
  if (const auto* dense = std::get_if<Dense>(&step)) {
    return fmt::format("{}: {} x {}", dense->name, dense->operands[0].rows, dense->operands[0].columns);
  }
  if (const auto* segment = std::get_if<HostSegment>(&step)) return segment->function->name + ": on the host";
  const auto& transfer = std::get<Transfer>(step);
  static constexpr std::array kVerbs = {"upload", "download", "clear"};
  const Storage& storage = storages[transfer.storage];
  return fmt::format("{} {}: {} bytes", kVerbs[static_cast<size_t>(transfer.kind)], storage.name,
                     storage.bytes(chains));
}

}  // namespace stanchion::codegen::gpu
