// Decides which maps compute in float32.
#pragma once

#include "codegen/gpu/partition.hpp"

namespace stanchion::codegen::gpu {

// Only row work is considered: a Map that reads data, or has as many rows as one that does. Each such part gets either
// `float32` or the reason against it. `parts` are all of the function's.
void choose_float32(const ir::Module& module, std::span<Part> parts);

}  // namespace stanchion::codegen::gpu
