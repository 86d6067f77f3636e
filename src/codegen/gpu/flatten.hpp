// Brings large maps to the top block, where they get kernels.
#pragma once

#include "codegen/gpu/plan.hpp"

namespace stanchion::codegen::gpu {

// An equal function, in which a short loop around a large map is unrolled, a branch around one is moved inside each of
// its statements, and of two perfectly nested maps the much longer is outside.
// Unless the device has dense routines, a large matrix product with a thin result becomes a map too.
// The adjoint of a large Cholesky factor is written out in dense routines. In float64, maps count with Reals.
ir::Function flatten(const ir::Function& function, const Target& target);

}  // namespace stanchion::codegen::gpu
