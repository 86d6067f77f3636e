// How long a function takes on the CPU and on a GPU. The figures are rough, but fixed, so that a run can be repeated.
#pragma once

#include <string>

#include "device/driver.hpp"
#include "device/request.hpp"

namespace stanchion::device {

inline constexpr double kThreadWork = 2e8;  // For one thread of a GPU, per second.
inline constexpr double kRoundTripSeconds = 2.5e-5;
inline constexpr double kStartSeconds = 1.5;

// One run, whose long maps are shared among so many cores.
double cpu_seconds(const ir::Function& function, double cores);

// One batch of the request's chains, while its other processes do the same.
double cpu_batch_seconds(const ir::Function& gradient, const Request& request);

struct GpuCost {
  double start_seconds = 0;
  double batch_seconds = 0;
  double least_bytes = 0;  // Of memory, for one chain.
  std::string hindrance;   // What takes most of the time, if that is not the kernels.
};

// `dense` says whether the device has a library for dense algebra.
GpuCost gpu_cost(const ir::Function& function, const Request& request, const FoundDevice& device, bool dense);

}  // namespace stanchion::device
