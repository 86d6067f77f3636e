// Chooses where a gradient runs, and compiles it for a CUDA or OpenCL device.
// A gradient function reads the point from its argument 0, and writes the gradient to 1 and the log density to 2.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "codegen/gpu/sizes.hpp"
#include "device/explanation.hpp"
#include "device/phase_space.hpp"
#include "device/request.hpp"
#include "ir/runtime.hpp"

namespace stanchion::device {

using codegen::gpu::Sizes;

struct Choice {
  std::string device;                         // "cpu", "cuda:N" or "opencl:N", or a list such as "cuda:0,1"
  std::string reason;                         // One line for the user: what the device is, and why it was chosen.
  Precision precision = Precision::kFloat64;  // Mixed only if some rows will be float32.
  std::vector<std::string> notes;             // What became of a request for that.
};

// Throws Error for a name that is no device's, and for a named device that cannot be used.
Choice choose_device(const ir::Function& gradient, const Request& request);

// For the function that makes a draw, which `on_host` is for the CPU and `on_device` for a GPU. Request::threads is how
// many draws the CPU would make at once. A named device is taken only if it makes a draw sooner, or is required.
Choice choose_for_draws(const ir::Function& on_host, const std::function<const ir::Function&()>& on_device,
                        const Request& request);

struct BatchItem {
  const double* point = nullptr;
  double* gradient = nullptr;
  double log_density = 0;
  ir::Status status = ir::Status::Ok;
  PhaseSpace* space = nullptr;  // If set, its step is taken in place of the point, and its outcome filled in.
};

// For one thread at a time. An item's result depends on its point alone.
class BatchProgram {
 public:
  virtual ~BatchProgram() = default;
  // At most Request::chains items. Throws Error if the device fails.
  virtual void run(std::span<BatchItem> items, ir::Environment& environment) = 0;
  // Has times if there are items to run.
  virtual Explanation explain(std::span<BatchItem> timed, ir::Environment& environment) = 0;
  // Null unless the device keeps Request::kept_vectors: it must have room, and run all of the function.
  virtual PhaseSpace* phase_space(int chain) = 0;
};

// The request names one CUDA or OpenCL device. The function's module must outlive the result.
std::unique_ptr<BatchProgram> compile_for_device(const ir::Function& gradient, Sizes sizes, const Request& request);

}  // namespace stanchion::device
