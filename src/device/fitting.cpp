#include "device/fitting.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <chrono>
#include <thread>

#include "base/private_file.hpp"
#include "base/system.hpp"
#include "codegen/gpu/memory.hpp"
#include "codegen/gpu/partition.hpp"
#include "codegen/gpu/pieces.hpp"
#include "codegen/gpu/trajectory.hpp"
#include "device/watchdog.hpp"
#include "ir/analysis.hpp"

namespace stanchion::device {
namespace {

namespace gpu = codegen::gpu;

constexpr size_t kMebibyte = size_t{1} << 20;
// The driver needs memory too, for code and for threads' stacks.
constexpr size_t kShareOfDriver = 16;
// Watchdogs allow about two seconds, and the estimate of a launch is rough.
constexpr double kLongestLaunchSeconds = 0.2;

size_t mebibytes_for(size_t bytes) { return (bytes + kMebibyte - 1) / kMebibyte; }

std::optional<uint32_t> whole_setting(const char* name) {
  const auto text = environment(name);
  if (!text) return std::nullopt;
  uint32_t value = 0;
  const char* end = text->data() + text->size();
  const auto [stop, problem] = std::from_chars(text->data(), end, value);
  if (problem != std::errc() || stop != end) {
    throw Error(fmt::format("{} is \"{}\", but must be a whole number", name, *text));
  }
  return value;
}

size_t usable(size_t bytes) {
  bytes -= bytes / kShareOfDriver;
  const auto limit = whole_setting("STANCHION_DEVICE_MIB");
  return limit ? std::min(bytes, *limit * kMebibyte) : bytes;
}

// 0 if there is no limit.
double longest_launch_seconds(const DeviceInfo& device) {
  const auto milliseconds = whole_setting("STANCHION_LAUNCH_MS");
  return milliseconds ? 1e-3 * *milliseconds : device.watchdog ? kLongestLaunchSeconds : 0;
}

int fewer(int chains) { return static_cast<int>(std::bit_floor(static_cast<unsigned>(chains - 1))); }

bool has_dense(const ir::Function& function) {
  bool found = false;
  ir::walk(*function.body, [&](const ir::Node* node) { found = found || gpu::dense_kind(node); });
  return found;
}

// Processes that start together would each count the same free memory, so they take turns. The lock only spares them
// failed attempts: one that cannot have it goes on without.
std::optional<File> wait_for_turn() {
  constexpr int kMostAttempts = 6000;
  const std::filesystem::path folder = cache_directory();
  if (folder.empty()) return std::nullopt;
  try {
    make_private_folder(folder);
    File lock(folder / "devices.lock", File::Mode::kReplace);
    for (int attempt = 0; attempt < kMostAttempts && lock.locked_elsewhere(); ++attempt) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return lock;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

size_t share_of_memory(const DeviceInfo& device, int processes) { return usable(device.memory / processes); }

gpu::Plan fit_plan(const ir::Function& gradient, gpu::Sizes sizes, const Request& request, const FoundDevice& device,
                   Queue& queue) {
  gpu::Target target{request.chains,
                     queue.units(),
                     has_dense(gradient) && queue.load_dense(),
                     request.require_device,
                     request.precision == Precision::kMixed,
                     device.info.float64};
  const Room room = queue.room();
  const size_t free = usable(room.free);
  const size_t share = std::min(free, share_of_memory(device.info, request.processes));
  const double longest_launch = longest_launch_seconds(device.info);
  for (int vectors = request.kept_vectors;; vectors = 0) {
    gpu::Plan plan = longest_launch > 0
                         ? schedule_in_short_launches(gradient, sizes, target, device.flops, longest_launch)
                         : gpu::schedule(gradient, sizes, target);
    if (vectors > 0 && !plan.has_host_segment()) gpu::add_trajectories(plan, *gradient.module, target, vectors);
    gpu::cut_into_pieces(plan, room.largest_buffer);
    const gpu::Allocations allocations(plan);
    const size_t need = allocations.total() + queue.working_bytes(plan);
    const bool is_least = plan.chains == 1 && plan.trajectories.vectors == 0;
    if (need <= (is_least ? free : share) && allocations.largest() <= room.largest_buffer) return plan;
    if (!is_least) {
      if (plan.trajectories.vectors == 0) target.chains = fewer(plan.chains);
    } else if (need > free) {
      throw Error(
          fmt::format("one chain of this model needs {} MiB on the device {}, where {} MiB are free; use {}"
                      "--device cpu or a larger device",
                      mebibytes_for(need), device.info.id, free / kMebibyte,
                      request.processes > 1 ? "fewer processes at a time, " : ""));
    } else {
      throw Error(
          fmt::format("this model needs one buffer of {} MiB, but the device {} allows {} MiB; use --device cpu "
                      "or --device cuda",
                      mebibytes_for(allocations.largest()), device.info.id, room.largest_buffer / kMebibyte));
    }
  }
}

std::unique_ptr<LoadedPlan> load_plan(const ir::Function& gradient, gpu::Sizes sizes, Request request,
                                      const FoundDevice& device) {
  const std::optional<File> turn = request.processes > 1 ? wait_for_turn() : std::nullopt;
  for (;;) {
    std::unique_ptr<Queue> queue = device.open();
    gpu::Plan plan = fit_plan(gradient, sizes, request, device, *queue);
    const int chains = plan.chains;
    const bool keeps_vectors = plan.trajectories.vectors > 0;
    const size_t need = gpu::Allocations(plan).total();
    try {
      return std::make_unique<LoadedPlan>(std::move(queue), std::move(plan));
    } catch (const OutOfMemory& refusal) {
      if (chains == 1 && !keeps_vectors) {
        throw Error(
            fmt::format("one chain of this model needs {} MiB on the device {}, and other programs leave it less: {}",
                        mebibytes_for(need), device.info.id, cause_of(refusal)));
      }
      request.kept_vectors = 0;
      if (!keeps_vectors) request.chains = fewer(chains);
    }
  }
}

}  // namespace stanchion::device
