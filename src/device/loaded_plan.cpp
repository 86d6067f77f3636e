#include "device/loaded_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/debug.hpp"
#include "codegen/gpu/memory.hpp"
#include "ir/text.hpp"

namespace stanchion::device {

namespace gpu = codegen::gpu;

LoadedPlan::LoadedPlan(std::unique_ptr<Queue> queue, gpu::Plan planned)
    : plan(std::move(planned)), mirrors_(plan.storages.size()), queue_(std::move(queue)) {
  allocate();
  add_mirrors(plan.steps);
  for (const std::vector<gpu::Step>& chore : plan.trajectories.chores) add_mirrors(chore);
  const std::string code = queue_->prepare(plan, memory_);
  if (dump_requested("kernels")) {
    for (const ir::Function* kernel : plan.kernel_functions()) fmt::print(stderr, "{}", ir::to_string(*kernel));
    fmt::print(stderr, "{}\n", code);
  }
}

void LoadedPlan::allocate() {
  const gpu::Allocations allocations(plan);
  std::vector<void*> blocks;
  // OpenCL takes the memory only when it is first used.
  for (const size_t bytes : allocations.bytes) queue_->clear(blocks.emplace_back(queue_->allocate(bytes)), bytes);
  for (const gpu::Storage& storage : plan.storages) {
    void* memory = memory_.emplace_back(blocks[allocations.of_storage[memory_.size()]]);
    if (!storage.contents || storage.size == 0) continue;
    queue_->upload(memory, static_cast<const char*>(storage.contents->bytes()) + storage.first_byte, storage.bytes(1));
  }
  queue_->wait();
}

void LoadedPlan::add_mirrors(const std::vector<gpu::Step>& steps) {
  const auto add = [&](int storage) {
    if (mirrors_[storage]) return;
    const size_t bytes = plan.storages[storage].bytes(plan.chains) + ir::kPadding;
    mirrors_[storage] = std::memset(queue_->allocate_pinned(bytes), 0, bytes);
  };
  add(gpu::kPoint);
  add(gpu::kOutput);
  add(plan.status);
  for (const gpu::Step& step : steps) {
    if (const auto* segment = std::get_if<gpu::HostSegment>(&step)) std::ranges::for_each(segment->storages, add);
    const auto* transfer = std::get_if<gpu::Transfer>(&step);
    if (transfer && transfer->kind != gpu::Transfer::Kind::Clear) add(plan.whole(transfer->storage));
  }
}

std::function<void()> LoadedPlan::record(const Steps& steps, int width) {
  std::vector<std::function<void()>> replays;
  for (auto first = steps.begin(); first != steps.end();) {
    auto end = first;
    for (double work = 0; end != steps.end(); ++end) {
      if (const auto* kernel = std::get_if<gpu::Kernel>(*end)) work += kernel->work * slots(width);
      if (work > plan.work_between_waits && end != first) break;
    }
    replays.push_back(queue_->record([this, stretch = Steps(first, end), width] {
      for (const gpu::Step* step : stretch) issue(*step, width);
    }));
    first = end;
  }
  return [this, replays] {
    for (const std::function<void()>& replay : replays) {
      replay();
      queue_->wait();
    }
  };
}

void LoadedPlan::issue(const gpu::Step& step, int width) {
  if (const auto* kernel = std::get_if<gpu::Kernel>(&step)) return queue_->launch(*kernel, slots(width) / plan.lanes);
  if (const auto* dense = std::get_if<gpu::Dense>(&step)) return queue_->dense(*dense, width);
  const auto [kind, number] = std::get<gpu::Transfer>(step);
  const gpu::Storage& storage = plan.storages[number];
  const size_t bytes = storage.bytes(slots(width));
  if (kind == gpu::Transfer::Kind::Clear) return queue_->clear(memory_[number], bytes);
  void* copy = static_cast<char*>(mirrors_[plan.whole(number)]) + storage.first_byte;
  kind == gpu::Transfer::Kind::Upload ? queue_->upload(memory_[number], copy, bytes)
                                      : queue_->download(copy, memory_[number], bytes);
}

LoadedPlan::Steps addresses_of(const std::vector<gpu::Step>& steps) {
  LoadedPlan::Steps addresses;
  for (const gpu::Step& step : steps) addresses.push_back(&step);
  return addresses;
}

}  // namespace stanchion::device
