// GPU kernels as PTX, for the NVIDIA driver.
#pragma once

#include <span>
#include <string>

#include "codegen/llvm/unit.hpp"
#include "ir/ir.hpp"

namespace stanchion::codegen {

// One entry for each kernel, under the kernel's name, for groups of exactly `group_size` threads along x.
// Argument `number` k is the k-th parameter, a pointer to global memory; a kernel has 1 + the largest number of them.
// Accumulate is not atomic. A kernel has no Data, Check, Print, Routine, Random, HostCall, Resizable, or Alloc of
// unknown size. `compute_capability` is 10 * major + minor.
std::string emit_ptx(const ir::Module& module, std::span<const ir::Function* const> kernels, int compute_capability,
                     int group_size);

// All that emit_ptx reads from the kernels, for the code cache: their text, and the ranges that it relies on.
std::string ptx_cache_source(std::span<const ir::Function* const> kernels);

// For other writers of PTX: the target, and an entry without a body.
llvm::Target ptx_target(int compute_capability);
llvm::Value add_ptx_kernel(llvm::Unit& unit, const std::string& name, std::span<const llvm::Type> parameters,
                           int group_size);

}  // namespace stanchion::codegen
