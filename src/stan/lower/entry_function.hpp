// One of a program's own functions as a module, for callers outside the program.
#pragma once

#include <memory>

#include "ir/runtime.hpp"
#include "stan/ast.hpp"

namespace stanchion::stan::lower {

// The entry takes its arguments as packing.hpp lays them out, so it serves values of any size. It exports each
// container or scalar of the result. Increments of the target are ignored.
std::unique_ptr<ir::Module> lower_entry_function(const Program& program, const FunctionDefinition& function,
                                                 const ir::HostFunctions& host);

}  // namespace stanchion::stan::lower
