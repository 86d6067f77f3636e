// Keeps a plan's launches short, for a device that ends long ones.
#pragma once

#include "codegen/gpu/plan.hpp"

namespace stanchion::codegen::gpu {

// Launches each kernel with more than `most_work` for all chains in turns, a range of its groups at a time. Results do
// not change.
void slice_kernels(Plan& plan, double most_work);

}  // namespace stanchion::codegen::gpu
