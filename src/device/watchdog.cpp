#include "device/watchdog.hpp"

#include <algorithm>
#include <cmath>

#include "codegen/gpu/slices.hpp"
#include "device/cost_model.hpp"

namespace stanchion::device {
namespace {

namespace gpu = codegen::gpu;

constexpr double kMostSlices = 4096;

// No slice is quicker than one of its threads.
double thread_seconds(const gpu::Kernel& kernel) {
  if (kernel.rows == 0) return 0;
  const int64_t threads = std::min(kernel.rows, int64_t{kernel.groups} * gpu::kWorkers);
  return kernel.work / static_cast<double>(threads) / kThreadWork;
}

double library_work(const gpu::Plan& plan) {
  double most = 0;
  for (const gpu::Step& step : plan.steps) {
    const auto* dense = std::get_if<gpu::Dense>(&step);
    if (!dense) continue;
    const gpu::Matrix& result = dense->operands[0];
    const gpu::Matrix& other = dense->operands[dense->operands.size() > 1 ? 1 : 0];
    const int inner = dense->kind != gpu::Dense::Kind::Gemm ? std::max(result.rows / 6, other.rows / 2)
                      : dense->flags[0]                     ? other.rows
                                                            : other.columns;
    most = std::max(most, 2.0 * result.rows * result.columns * inner);
  }
  return most;
}

}  // namespace

gpu::Plan schedule_in_short_launches(const ir::Function& gradient, gpu::Sizes sizes, gpu::Target target, double flops,
                                     double seconds) {
  const double most_work = flops * seconds;
  gpu::Plan plan = gpu::schedule(gradient, sizes, target);
  // The library's launches cannot be cut, but those of the generated kernels can.
  if (library_work(plan) * gpu::kMaxLanes > most_work) {
    target.dense = false;
    plan = gpu::schedule(gradient, sizes, target);
  }
  // More and shorter groups, so that each slice still fills the device.
  double slices = 1;
  for (const gpu::Kernel* kernel : plan.kernels()) {
    if (kernel->rows == 0) continue;
    slices = std::max({slices, kernel->work * gpu::kMaxLanes / most_work, thread_seconds(*kernel) / seconds});
  }
  if (slices > 1) {
    target.units *= static_cast<int>(std::ceil(std::min(slices, kMostSlices)));
    plan = gpu::schedule(gradient, sizes, target);
  }
  for (const gpu::Kernel* kernel : plan.kernels()) {
    if (thread_seconds(*kernel) > seconds && !target.require_device) target.on_host.push_back(kernel->map);
  }
  if (!target.on_host.empty()) plan = gpu::schedule(gradient, sizes, target);
  gpu::slice_kernels(plan, most_work);
  return plan;
}

}  // namespace stanchion::device
