// The allocations that a plan needs on the device.
#pragma once

#include "codegen/gpu/plan.hpp"

namespace stanchion::codegen::gpu {

// Storages that are never alive together share an allocation.
struct Allocations {
  explicit Allocations(const Plan& plan);

  std::vector<size_t> bytes;
  std::vector<size_t> of_storage;

  size_t total() const;
  size_t largest() const;
};

}  // namespace stanchion::codegen::gpu
