// GPU kernels as OpenCL C 1.2.
#pragma once

#include <span>
#include <string>

#include "ir/ir.hpp"

namespace stanchion::codegen {

// Takes the kernels that emit_ptx takes, and gives them the same names and parameters.
std::string emit_opencl(std::span<const ir::Function* const> kernels, int group_size);

}  // namespace stanchion::codegen
