#include "device/fitting.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>

#include "base/error.hpp"
#include "base/system.hpp"
#include "codegen/gpu/memory.hpp"

namespace stanchion::device {
namespace {

namespace gpu = codegen::gpu;

constexpr size_t kMebibyte = size_t{1} << 20;
// The driver needs memory too, for code and for threads' stacks.
constexpr size_t kShareOfDriver = 16;
// Watchdogs allow about two seconds, and a launch this long gains nothing from more chains.
constexpr double kLongestKernelSeconds = 0.2;

size_t mebibytes_for(size_t bytes) { return (bytes + kMebibyte - 1) / kMebibyte; }

Room usable_room(const Queue& queue) {
  Room room = queue.room();
  room.free -= room.free / kShareOfDriver;
  if (const auto limit = environment("STANCHION_DEVICE_MIB")) {
    uint32_t mebibytes = 0;
    const char* end = limit->data() + limit->size();
    const auto [stop, problem] = std::from_chars(limit->data(), end, mebibytes);
    if (problem != std::errc() || stop != end) {
      throw Error(fmt::format("STANCHION_DEVICE_MIB is \"{}\", but must be a whole number", *limit));
    }
    room.free = std::min(room.free, mebibytes * kMebibyte);
  }
  return room;
}

bool has_long_kernel(const gpu::Plan& plan, double flops) {
  return std::ranges::any_of(plan.kernels(), [&](const gpu::Kernel* kernel) {
    return kernel->work * plan.chains > kLongestKernelSeconds * flops;
  });
}

}  // namespace

gpu::Plan fit_plan(const ir::Function& gradient, int64_t point_size, gpu::Target target, const FoundDevice& device,
                   const Queue& queue) {
  const Room room = usable_room(queue);
  for (;;) {
    gpu::Plan plan = gpu::schedule(gradient, point_size, target);
    const gpu::Allocations allocations(plan);
    const size_t need = allocations.total() + queue.working_bytes(plan);
    const bool fits = need <= room.free && allocations.largest() <= room.largest_buffer;
    if (fits && (plan.chains == 1 || !has_long_kernel(plan, device.flops))) return plan;
    if (plan.chains > 1) {
      target.chains = static_cast<int>(std::bit_floor(static_cast<unsigned>(plan.chains - 1)));
    } else if (need > room.free) {
      throw Error(
          fmt::format("one chain of this model needs {} MiB on the device {}, where {} MiB are free; use "
                      "--device cpu or a larger device",
                      mebibytes_for(need), device.info.id, room.free / kMebibyte));
    } else {
      throw Error(
          fmt::format("this model needs one buffer of {} MiB, but the device {} allows {} MiB; use --device cpu "
                      "or --device cuda",
                      mebibytes_for(allocations.largest()), device.info.id, room.largest_buffer / kMebibyte));
    }
  }
}

}  // namespace stanchion::device
