// Where the buffers of the top block live, and the values that pass from one part to another.
#pragma once

#include <unordered_map>

#include "codegen/gpu/partition.hpp"

namespace stanchion::codegen::gpu {

// Larger arrays do not fit in a thread's registers.
inline constexpr int64_t kLargestThreadArray = 64;

// An Int or a Bool in a storage of Reals is kept as 64 bits.
struct Place {
  int storage = 0;
  int64_t offset = 0;
  int64_t between_roundings = 0;  // If set, there are kRoundings copies this far apart, one for each way.
  bool operator==(const Place&) const = default;
};

// Lacks the Allocs that one Host or Leader part keeps to itself, and Data that only the host or float32 kernels read.
using Layout = std::unordered_map<const Node*, Place>;

// Adds the storages to the plan.
Layout lay_out(const ir::Function& function, std::span<const Part> parts, Sizes sizes, Plan& plan);

}  // namespace stanchion::codegen::gpu
