// The cost model behind `auto`. Its figures are rough, but fixed, so that a run can be repeated.
#include "device/placement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/system.hpp"
#include "codegen/gpu/flatten.hpp"
#include "codegen/gpu/partition.hpp"
#include "device/cuda_dense.hpp"
#include "device/driver.hpp"
#include "ir/analysis.hpp"

namespace stanchion::device {
namespace {

namespace gpu = codegen::gpu;
using Kind = gpu::Part::Kind;

// For one core, per second.
constexpr double kCoreMapWork = 1e10;
constexpr double kCoreSerialWork = 3e9;
constexpr double kCoreDenseWork = 4e10;
constexpr double kCoreBytes = 1.5e10;
constexpr double kWorthOfSpareCore = 0.6;
constexpr double kLeastSharedSeconds = 1e-5;

constexpr double kFastestFlops = 3e13;
constexpr int kGamingFloat32Gain = 32;
constexpr double kDeviceBytes = 5e11;
constexpr double kBusBytes = 8e9;
constexpr double kThreadWork = 2e8;
constexpr double kLaunchSeconds = 4e-6;
constexpr double kRoundTripSeconds = 2.5e-5;
constexpr double kDenseSecondsPerRow = 5e-7;
constexpr double kWithoutLibrary = 2;
constexpr double kStartSeconds = 1.5;

// Of one part, for one chain.
struct Load {
  double work = 0;
  double data_bytes = 0;
  double own_bytes = 0;
};

Load load_of(const ir::Module& module, const gpu::Part& part) {
  Load load;
  for (const ir::Node* statement : part.statements) load.work += ir::estimate_work(module, statement);
  for (const ir::Node* input : gpu::inputs_of(part.statements)) {
    if (!input->is_buffer()) continue;
    const bool is_short = input->type == ir::Type::Int || (part.float32 && input->op == ir::Op::Data);
    const double bytes = (is_short ? 4 : 8) * static_cast<double>(ir::static_size(input).value_or(0));
    (input->op == ir::Op::Data ? load.data_bytes : load.own_bytes) += bytes;
  }
  return load;
}

double core_seconds(const gpu::Part& part, const Load& load) {
  const ir::Node* first = part.statements[0];
  const double rate = gpu::dense_kind(first) ? kCoreDenseWork : first->parallel ? kCoreMapWork : kCoreSerialWork;
  return std::max(load.work / rate, std::min(load.data_bytes + load.own_bytes, 8 * load.work) / kCoreBytes);
}

class CostModel {
 public:
  CostModel(const ir::Function& gradient, int chains, double evaluations)
      : function_(gradient), chains_(chains), evaluations_(evaluations) {}

  double on_cpu() const {
    // Spare cores share a chain's long maps.
    const double cores = 1 + kWorthOfSpareCore * std::max(core_count() / chains_ - 1, 0.0);
    double seconds = 0;
    for (ir::Node* statement : function_.body->nodes) {
      const gpu::Part part{Kind::Host, {statement}};
      const double alone = core_seconds(part, load_of(*function_.module, part));
      seconds += statement->parallel ? std::max(alone / cores, std::min(alone, kLeastSharedSeconds)) : alone;
    }
    return evaluations_ * seconds * std::ceil(chains_ / core_count());
  }

  double on_gpu(const FoundDevice& device, bool dense, bool mixed) const {
    const double float32_flops =
        device.flops * (device.info.float32_gain > 0 ? device.info.float32_gain : kGamingFloat32Gain);
    double seconds = kRoundTripSeconds;
    double uploaded = 0;
    const ir::Function flat = gpu::flatten(function_, dense && !mixed);
    for (const gpu::Part& part :
         gpu::partition(flat, {.dense = dense, .mixed = mixed, .float64 = device.info.float64})) {
      const Load load = load_of(*function_.module, part);
      seconds += part_seconds(part, load, part.float32 ? float32_flops : device.flops, dense);
      uploaded = std::max(uploaded, load.data_bytes);
    }
    return kStartSeconds + uploaded / kBusBytes + evaluations_ * seconds;
  }

 private:
  double part_seconds(const gpu::Part& part, const Load& load, double flops, bool dense) const {
    const double streamed = (load.data_bytes * std::ceil(chains_ / gpu::kMaxLanes) + load.own_bytes * chains_);
    const double busy =
        std::max(load.work * chains_ / flops, std::min(streamed, 8 * load.work * chains_) / kDeviceBytes);
    const ir::Node* first = part.statements[0];
    switch (part.kind) {
      case Kind::Host:
        // The chains take turns on one core.
        return kRoundTripSeconds + chains_ * (core_seconds(part, load) + load.own_bytes / kBusBytes);
      case Kind::Leader: return load.work / kThreadWork;
      case Kind::Team: return kLaunchSeconds / 2 + load.work / gpu::kWorkers / kThreadWork;
      case Kind::Dense:
        return 4 * kLaunchSeconds + (dense ? 1 : kWithoutLibrary) * (busy + kDenseSecondsPerRow * std::cbrt(load.work));
      case Kind::Map: break;
    }
    // One row's work may be shared by a group's workers at best.
    const auto rows = static_cast<double>(std::max<int64_t>(gpu::bound_of(first->args[0]).value(), 1));
    return 2 * kLaunchSeconds + std::max(busy, load.work / rows / gpu::kWorkers / kThreadWork);
  }

  const ir::Function& function_;
  double chains_;
  double evaluations_;
};

Choice find_best(const ir::Function& gradient, const Request& request) {
  const bool mixed = request.precision == Precision::kMixed;
  if (request.device == "cpu") return {"cpu", "as requested"};
  if (request.device != "auto") {
    std::vector<DeviceInfo> devices;
    for (const std::string& name : split_device_list(request.device))
      devices.push_back(find_device(name, request.precision).info);
    std::string names;
    for (const DeviceInfo& info : devices) names += info.name + ", ";
    return {devices.size() == 1 ? devices[0].id : request.device, names + "as requested"};
  }
  const CostModel cost(gradient, request.chains, request.evaluations);
  const double cpu_seconds = cost.on_cpu();
  if (cpu_seconds <= kStartSeconds ||
      cpu_seconds <= cost.on_gpu({{.float64 = true, .float32_gain = 2}, kFastestFlops}, true, mixed)) {
    return {"cpu", "a GPU would not make this model faster"};
  }
  const auto is_dense = [](const ir::Node* node) { return gpu::dense_kind(node).has_value(); };
  Choice best{"cpu", "no usable GPU was found"};
  double best_seconds = cpu_seconds;
  bool found_gpu = false;
  for (const std::string driver : {"cuda", "opencl"}) {
    // OpenCL would only offer the same card again.
    if (found_gpu) break;
    for (const FoundDevice& device : find_devices(driver)) {
      if (!device.info.is_usable(request.precision) || !device.info.gpu) continue;
      if (!std::exchange(found_gpu, true)) best.reason = device.info.name + " would not be faster";
      const bool dense =
          driver == "cuda" && std::ranges::any_of(gradient.body->nodes, is_dense) && CudaDense::available();
      const double seconds = cost.on_gpu(device, dense, mixed);
      if (seconds >= best_seconds) continue;
      best_seconds = seconds;
      best = {device.info.id, device.info.name + ", which should be faster than the CPU"};
    }
  }
  return best;
}

void settle_precision(const ir::Function& gradient, Choice& choice) {
  if (choice.device == "cpu") {
    choice.notes.emplace_back("The CPU computes in float64 only, so mixed precision has no effect.");
    return;
  }
  const ir::Function flat = gpu::flatten(gradient, false);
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

}  // namespace stanchion::device
