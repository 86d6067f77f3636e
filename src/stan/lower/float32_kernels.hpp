// The library's kernels for float32.
#pragma once

#include "ir/ir.hpp"

namespace stanchion::stan::lower {

// Adds the counterpart of each of the module's kernels that has one, as ir/float32.hpp describes.
void add_float32_kernels(ir::Module& module);

}  // namespace stanchion::stan::lower
