// Dense steps through cuBLAS and cuSOLVER. Each chain makes its own calls, so that its result does not depend on the
// batch, and chains overlap on several streams.
#pragma once

#include "device/cuda_api.hpp"

namespace stanchion::device {

class CudaDense {
 public:
  static bool available();
  // Null if a library is missing. The steps take their place among the commands of `stream`.
  static std::unique_ptr<CudaDense> load(CudaContext& context, void* stream);

  static size_t working_bytes(const codegen::gpu::Plan& plan);

  virtual ~CudaDense() = default;
  virtual void prepare(const codegen::gpu::Plan& plan, std::span<void* const> memory) = 0;
  virtual void run(const codegen::gpu::Dense& step, int chains) = 0;
};

}  // namespace stanchion::device
