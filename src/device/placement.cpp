#include "device/placement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/system.hpp"
#include "codegen/gpu/flatten.hpp"
#include "codegen/gpu/partition.hpp"
#include "device/cost_model.hpp"
#include "device/cuda_dense.hpp"
#include "device/fitting.hpp"

namespace stanchion::device {
namespace {

namespace gpu = codegen::gpu;

constexpr double kFastestFlops = 3e13;
// A draw that the CPU makes sooner would not repay compiling it again.
constexpr double kLeastDrawSeconds = 4 * kRoundTripSeconds;

GpuCost cost_on(const FoundDevice& device, const ir::Function& function, const Request& request) {
  const auto is_dense = [](const ir::Node* node) { return gpu::dense_kind(node).has_value(); };
  const bool dense = device.info.id.starts_with("cuda") && std::ranges::any_of(function.body->nodes, is_dense) &&
                     CudaDense::available();
  return gpu_cost(function, request, device, dense);
}

std::string with_hindrance(const std::string& verdict, const GpuCost& cost) {
  return cost.hindrance.empty() ? verdict : verdict + ": " + cost.hindrance;
}

// `copies` is how often the device must hold what the function needs.
bool has_room(const FoundDevice& device, const GpuCost& cost, const Request& request, int copies) {
  return copies * cost.least_bytes <= static_cast<double>(share_of_memory(device.info, request.processes));
}

std::string lacks_room(const FoundDevice& device, const Request& request) {
  return device.info.name + " has too little memory" +
         (request.processes > 1 ? fmt::format(" for {} processes", request.processes) : "");
}

Choice choose_fastest(const ir::Function& function, const Request& request, double cpu_total, int copies) {
  const auto total = [&](const GpuCost& cost) { return cost.start_seconds + request.evaluations * cost.batch_seconds; };
  const GpuCost at_best = gpu_cost(function, request, {{.float64 = true, .float32_gain = 2}, kFastestFlops}, true);
  if (cpu_total <= total(at_best)) return {"cpu", with_hindrance("a GPU would not make this model faster", at_best)};
  Choice best{"cpu", "no usable GPU was found"};
  double best_total = cpu_total;
  bool found_gpu = false;
  for (const std::string driver : {"cuda", "opencl"}) {
    // OpenCL would only offer the same card again.
    if (found_gpu) break;
    for (const FoundDevice& device : find_devices(driver)) {
      if (!device.info.is_usable(request.precision) || !device.info.gpu) continue;
      const GpuCost cost = cost_on(device, function, request);
      const bool fits = has_room(device, cost, request, copies);
      if (!std::exchange(found_gpu, true)) {
        best.reason = fits ? device.info.name + " would not be faster" : lacks_room(device, request);
      }
      if (!fits || total(cost) >= best_total) continue;
      best_total = total(cost);
      best = {device.info.id, device.info.name + ", which should be faster than the CPU"};
    }
  }
  return best;
}

Choice find_best(const ir::Function& gradient, const Request& request) {
  if (request.device == "cpu") return {"cpu", "as requested"};
  if (request.device != "auto") {
    std::vector<DeviceInfo> devices;
    for (const std::string& name : split_device_list(request.device))
      devices.push_back(find_device(name, request.precision).info);
    std::string names;
    for (const DeviceInfo& info : devices) names += info.name + ", ";
    return {devices.size() == 1 ? devices[0].id : request.device, names + "as requested"};
  }
  const double cpu_total = request.evaluations * cpu_batch_seconds(gradient, request);
  if (cpu_total <= kStartSeconds) return {"cpu", "a GPU would not make this model faster"};
  return choose_fastest(gradient, request, cpu_total, 1);
}

void settle_precision(const ir::Function& gradient, Choice& choice) {
  if (choice.device == "cpu") {
    choice.notes.emplace_back("The CPU computes in float64 only, so mixed precision has no effect.");
    return;
  }
  const ir::Function flat = gpu::flatten(gradient, {.mixed = true});
  for (const gpu::Part& part : gpu::partition(flat, {.mixed = true})) {
    if (part.float32) choice.precision = Precision::kMixed;
    if (part.why_float64.empty()) continue;
    std::string note = describe(part.statements[0]->span, "note", "this loop stays in float64, as " + part.why_float64);
    if (std::ranges::count(choice.notes, note) == 0) choice.notes.push_back(std::move(note));
  }
  choice.notes.emplace_back(choice.precision == Precision::kMixed
                                ? "Mixed precision: the rows are computed in float32, and checked against float64."
                                : "No loop over rows can use float32, so mixed precision has no effect.");
}

}  // namespace

Choice choose_device(const ir::Function& gradient, const Request& request) {
  Choice choice = find_best(gradient, request);
  if (request.precision == Precision::kMixed) settle_precision(gradient, choice);
  return choice;
}

Choice choose_for_draws(const ir::Function& on_host, const std::function<const ir::Function&()>& on_device,
                        const Request& request) {
  // The gradient holds its own copy of the data, and needs room to work.
  constexpr int kCopies = 3;
  if (request.device == "cpu") return {"cpu", "as requested"};
  const double seconds = cpu_seconds(on_host, 1);
  Choice too_small{"cpu", "they are too small to gain from a GPU"};
  if (request.device == "auto") {
    const double writers = std::clamp(core_count() / request.processes, 1, std::max(request.threads, 1));
    const double cpu_total = request.evaluations * request.chains * seconds / writers;
    if (seconds < kLeastDrawSeconds || cpu_total <= kStartSeconds) return too_small;
    return choose_fastest(on_device(), request, cpu_total, kCopies);
  }
  const std::vector<std::string> names = split_device_list(request.device);
  const FoundDevice device = find_device(names[0], Precision::kMixed);  // Which also finds one without float64.
  const std::string& named = names.size() == 1 ? device.info.id : request.device;
  if (!device.info.float64) return {"cpu", device.info.name + " has no float64"};
  if (request.require_device) return {named, device.info.name + ", as requested"};
  if (seconds < kLeastDrawSeconds) return too_small;
  // For one draw, so that the choice, and with it the random numbers, does not depend on how many there are.
  const GpuCost cost = cost_on(device, on_device(), {.chains = 1, .processes = request.processes});
  if (!has_room(device, cost, request, kCopies)) return {"cpu", lacks_room(device, request)};
  if (cost.batch_seconds >= seconds) return {"cpu", with_hindrance(device.info.name + " would not be faster", cost)};
  return {named, device.info.name + ", which should be faster than the CPU"};
}

}  // namespace stanchion::device
