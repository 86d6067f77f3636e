// A plan with its memory and code on a device.
#pragma once

#include "device/driver.hpp"
#include "ir/runtime.hpp"

namespace stanchion::device {

class LoadedPlan {
 public:
  using Steps = std::vector<const codegen::gpu::Step*>;

  // Allocates everything, uploads the data and compiles the kernels.
  LoadedPlan(std::unique_ptr<Queue> queue, codegen::gpu::Plan plan);

  // Something that runs these steps, none of them a host segment, for `width` chains, and waits for their end.
  std::function<void()> record(const Steps& steps, int width);
  // The host's copy of a storage that is transferred, or that a host segment uses.
  void* mirror(int storage) const { return mirrors_[storage]; }
  double& host(int storage, int64_t element, int chain) const {
    return static_cast<double*>(mirrors_[storage])[plan.storages[storage].position(element, chain)];
  }
  // The chains that take part in a batch of this width, with the spare ones.
  int slots(int width) const { return (width + plan.lanes - 1) / plan.lanes * plan.lanes; }

  const codegen::gpu::Plan plan;

 private:
  void allocate();
  void add_mirrors(const std::vector<codegen::gpu::Step>& steps);
  void issue(const codegen::gpu::Step& step, int width);

  std::vector<void*> memory_;
  std::vector<void*> mirrors_;
  std::unique_ptr<Queue> queue_;
};

// From a chain's words kRejected and kStopped.
inline ir::Status status_from(double rejected, double stopped) {
  return stopped != 0 ? ir::Status::Fatal : rejected != 0 ? ir::Status::Rejected : ir::Status::Ok;
}

LoadedPlan::Steps addresses_of(const std::vector<codegen::gpu::Step>& steps);

}  // namespace stanchion::device
