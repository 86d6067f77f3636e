// Exponential and circular functions in a kernel. Their formulas are the Stan library's: no driver has them all.
#pragma once

#include <span>
#include <string_view>

#include "codegen/kernel/kernel.hpp"

namespace stanchion::fem {

// Inlines the library's function of these reals. It branches, so it is for `items` and not for lanes.
codegen::kernel::Value call_library(codegen::kernel::Kernel& k, std::string_view name,
                                    std::span<const codegen::kernel::Value> arguments);

// Any real, even one that is not finite in the kernel's type.
codegen::kernel::Value real_constant(codegen::kernel::Kernel& k, double value);

}  // namespace stanchion::fem
