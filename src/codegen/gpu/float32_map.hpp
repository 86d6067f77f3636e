// A map as a kernel that computes in float32.
#pragma once

#include "codegen/gpu/writer.hpp"

namespace stanchion::codegen::gpu {

// Like add_map_kernel. Its data are stored as float32, and a kernel before it makes float32 copies of the other arrays
// that it reads again and again. It converts the rest as it goes.
void add_float32_map(Context& context, Node* map);

}  // namespace stanchion::codegen::gpu
