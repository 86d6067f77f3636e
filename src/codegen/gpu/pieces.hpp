// Keeps a plan within a device's cap on one buffer.
#pragma once

#include "codegen/gpu/plan.hpp"

namespace stanchion::codegen::gpu {

// Cuts each storage of more than `most_bytes` into pieces, which kernels and transfers then use in its place. Results
// do not change. Does nothing to a plan with Dense steps, or to a storage of very many pieces.
void cut_into_pieces(Plan& plan, size_t most_bytes);

}  // namespace stanchion::codegen::gpu
