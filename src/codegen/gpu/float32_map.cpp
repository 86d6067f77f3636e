#include "codegen/gpu/float32_map.hpp"

#include <algorithm>
#include <bit>

#include "codegen/gpu/map_kernel.hpp"
#include "codegen/gpu/slots.hpp"
#include "ir/analysis.hpp"

namespace stanchion::codegen::gpu {
namespace {

// Reads of each element from which a copy pays, and from which their common rounding error matters.
constexpr double kReadsForCopy = 2;
constexpr double kReadsForRoundings = 1024;

struct Copy {
  Place source;
  Place target;
  int64_t size = 0;

  int64_t elements() const { return size * (target.between_roundings > 0 ? kRoundings : 1); }
};

int add_data(Plan& plan, const ir::DataArray& array, const std::string& name) {
  std::vector<int32_t> words(array.size());
  for (size_t k = 0; k < words.size(); ++k) words[k] = std::bit_cast<int32_t>(static_cast<float>(array.reals[k]));
  const int number = plan.add_table(name, std::move(words));
  plan.storages[number].type = Type::Real;
  plan.storages[number].float32 = true;
  return number;
}

double count_reads(const ir::BufferUse& use, Node* map) {
  double reads = 0;
  for (const Node* access : use.accesses) {
    std::vector<Node*> loops = loops_around(access, map);
    loops.push_back(map);
    reads += static_cast<double>(slot_count(loops).value_or(ir::kUnbounded));
  }
  return reads;
}

void add_copy_kernel(Context& context, std::span<const Copy> copies) {
  const int64_t longest = std::ranges::max(copies, {}, &Copy::elements).elements();
  KernelWriter w(context, static_cast<int>(std::min(ceil_div(longest, kWorkers), context.target.most_groups())));
  for (const Copy& copy : copies) {
    Node* first = w.b.add(w.times(w.group, kWorkers), w.worker);
    w.stride_loop(first, int64_t{w.groups} * kWorkers, w.integer(copy.elements()), [&](Node* k) {
      Node* element = w.b.add(w.b.op(Op::Rem, {k, w.integer(copy.size)}), copy.source.offset);
      Node* way = copy.target.between_roundings > 0 ? w.b.op(Op::Div, {k, w.integer(copy.size)}) : nullptr;
      Node* value = narrow(w.b, w.load(w.storage(copy.source.storage), element, Type::Int), way);
      w.store(w.storage(copy.target.storage), w.b.add(k, copy.target.offset), value);
    });
  }
  w.finish("rounding arrays");
}

}  // namespace

void add_float32_map(Context& context, Node* map) {
  Plan& plan = context.plan;
  Layout layout = context.layout;
  std::vector<Copy> copies;
  for (const ir::BufferUse& use : ir::effects_of(map).buffers) {
    const Node* buffer = use.buffer;
    if (buffer->type != Type::Real || use.written()) continue;
    if (buffer->op == Op::Data) {
      const auto [entry, added] = context.float32_data.try_emplace(buffer->number);
      if (added) entry->second = add_data(plan, *context.module.data[buffer->number], buffer->name);
      layout[buffer] = {entry->second};
      continue;
    }
    Place& place = layout.at(buffer);
    const int64_t size = capacity_of(buffer).value();
    if (size == 0 || plan.storages[place.storage].float32) continue;
    const double reads = count_reads(use, map) / static_cast<double>(size);
    if (reads < kReadsForCopy) continue;
    const int storage = copies.empty() ? plan.add({.name = "rounded arrays", .lanes = plan.lanes, .float32 = true})
                                       : copies[0].target.storage;
    const Place target{storage, plan.storages[storage].size, reads < kReadsForRoundings ? 0 : size};
    copies.push_back({std::exchange(place, target), target, size});
    plan.storages[storage].size += copies.back().elements();
  }
  Context inner{context.module, context.target, plan, layout, context.guarded};
  inner.float32 = true;
  if (!copies.empty()) add_copy_kernel(inner, copies);
  add_map_kernel(inner, map);
}

}  // namespace stanchion::codegen::gpu
