// Lets a map that counts have a kernel, whose partial sums are all Reals.
#pragma once

#include "ir/ir.hpp"

namespace stanchion::codegen::gpu {

// An equal function, in which the maps of the top block add to small Int buffers by way of exact sums of Reals.
ir::Function with_real_sums(ir::Function function);

}  // namespace stanchion::codegen::gpu
