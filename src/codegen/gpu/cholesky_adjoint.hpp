// The reverse pass of a Cholesky factor, from the dense routines that a GPU has.
#pragma once

#include "ir/builder.hpp"

namespace stanchion::codegen::gpu {

// Whether this is the routine "cholesky_adjoint", on matrices of a known size.
bool is_cholesky_adjoint(const ir::Node* routine);

// Does what that routine does: replaces the factor's adjoint by the lower triangle of the matrix's.
void write_cholesky_adjoint(ir::Builder& b, ir::Node* adjoint, ir::Node* factor);

}  // namespace stanchion::codegen::gpu
