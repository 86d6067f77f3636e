// A map of the top block as a kernel over rows and chains.
#pragma once

#include "codegen/gpu/writer.hpp"

namespace stanchion::codegen::gpu {

// Adds the kernel to the plan, and the steps that finish its sums.
void add_map_kernel(Context& context, Node* map);

}  // namespace stanchion::codegen::gpu
