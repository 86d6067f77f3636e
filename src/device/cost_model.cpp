#include "device/cost_model.hpp"

#include <algorithm>
#include <cmath>

#include "base/system.hpp"
#include "codegen/gpu/flatten.hpp"
#include "codegen/gpu/partition.hpp"
#include "device/explanation.hpp"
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

constexpr int kGamingFloat32Gain = 32;
constexpr double kDeviceBytes = 5e11;
constexpr double kBusBytes = 8e9;
constexpr double kLaunchSeconds = 4e-6;
constexpr double kDenseSecondsPerRow = 5e-7;
constexpr double kWithoutLibrary = 2;
// A round trip includes copying this much.
constexpr double kFreeBytes = 32768;
// A card serves one process at a time, and takes about this long to turn to another.
constexpr double kSwitchSeconds = 1e-4;
// The vectors that a leapfrog step and its share of the U-turn checks read or write.
constexpr double kVectorsInAStep = 16;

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

double part_seconds(const gpu::Part& part, const Load& load, double flops, bool dense, double chains) {
  const double streamed = (load.data_bytes * std::ceil(chains / gpu::kMaxLanes) + load.own_bytes * chains);
  const double busy = std::max(load.work * chains / flops, std::min(streamed, 8 * load.work * chains) / kDeviceBytes);
  const ir::Node* first = part.statements[0];
  switch (part.kind) {
    case Kind::Host:
      // The chains take turns on one core.
      return kRoundTripSeconds + chains * (core_seconds(part, load) + load.own_bytes / kBusBytes);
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

// As far as the function reaches into it.
double argument_bytes(const ir::Function& function, int number) {
  int64_t size = 0;
  for (const ir::Node* node : function.body->nodes) {
    if (node->op == ir::Op::Argument && node->number == number)
      size = std::max(size, node->offset + ir::static_size(node).value_or(0));
  }
  return 8 * static_cast<double>(size);
}

// A sampler's own work matters only where it asks to keep its vectors.
double leapfrog_bytes(const ir::Function& gradient, const Request& request) {
  return request.kept_vectors > 0 ? kVectorsInAStep * argument_bytes(gradient, 0) : 0;
}

}  // namespace

double cpu_seconds(const ir::Function& function, double cores) {
  double seconds = 0;
  for (ir::Node* statement : function.body->nodes) {
    const gpu::Part part{Kind::Host, {statement}};
    const double alone = core_seconds(part, load_of(*function.module, part));
    seconds += statement->parallel ? std::max(alone / cores, std::min(alone, kLeastSharedSeconds)) : alone;
  }
  return seconds;
}

double cpu_batch_seconds(const ir::Function& gradient, const Request& request) {
  const double chains = static_cast<double>(request.chains) * request.processes;
  // Spare cores share a chain's long maps. A client that starts a process for each chain says how many it may have.
  double cores = core_count() / chains;
  if (request.processes > 1) cores = std::min<double>(cores, request.threads);
  const double seconds = cpu_seconds(gradient, 1 + kWorthOfSpareCore * std::max(cores - 1, 0.0));
  return (seconds + leapfrog_bytes(gradient, request) / kCoreBytes) * std::ceil(chains / core_count());
}

GpuCost gpu_cost(const ir::Function& function, const Request& request, const FoundDevice& device, bool dense) {
  const double chains = request.chains;
  const double output_bytes = chains * argument_bytes(function, 1);
  const auto copying = [](double bytes) { return std::max(bytes - kFreeBytes, 0.0) / kBusBytes; };
  GpuCost cost;
  double device_seconds = 0;
  double host_seconds = 0;
  double longest_on_host = 0;
  double data_bytes = 0;
  const gpu::Target target{
      .dense = dense, .mixed = request.precision == Precision::kMixed, .float64 = device.info.float64};
  const double float32_flops =
      device.flops * (device.info.float32_gain > 0 ? device.info.float32_gain : kGamingFloat32Gain);
  const ir::Function flat = gpu::flatten(function, target);
  for (const gpu::Part& part : gpu::partition(flat, target)) {
    const Load load = load_of(*function.module, part);
    const double seconds = part_seconds(part, load, part.float32 ? float32_flops : device.flops, dense, chains);
    data_bytes = std::max(data_bytes, load.data_bytes);
    if (part.kind != Kind::Host) {
      device_seconds += seconds;
      cost.least_bytes = std::max(cost.least_bytes, load.data_bytes + load.own_bytes);
      continue;
    }
    // The output moves as a whole.
    const auto is_output = [](const ir::Node* input) { return input->op == ir::Op::Argument && input->number > 0; };
    host_seconds +=
        seconds + (std::ranges::any_of(gpu::inputs_of(part.statements), is_output) ? copying(2 * output_bytes) : 0);
    if (seconds > longest_on_host)
      cost.hindrance = "a part stays on the host, as " + why_on_host(*function.module, part.statements);
    longest_on_host = std::max(longest_on_host, seconds);
  }
  const double vector_bytes = chains * leapfrog_bytes(function, request);
  double bus_seconds = 0;
  if (vector_bytes > 0 && host_seconds == 0) {
    device_seconds += 3 * kLaunchSeconds + vector_bytes / kDeviceBytes;
  } else {
    bus_seconds = copying(chains * argument_bytes(function, 0) + output_bytes);
    host_seconds += vector_bytes / kCoreBytes;
  }
  if (bus_seconds > host_seconds) cost.hindrance = "copying the results would take most of the time";
  if (device_seconds > std::max(bus_seconds, host_seconds)) cost.hindrance.clear();
  const double switching = request.processes > 1 ? kSwitchSeconds : 0;
  cost.batch_seconds =
      kRoundTripSeconds + host_seconds + request.processes * (device_seconds + bus_seconds + switching);
  cost.start_seconds = kStartSeconds + request.processes * data_bytes / kBusBytes;
  return cost;
}

}  // namespace stanchion::device
