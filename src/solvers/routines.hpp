// The host routines that library/solvers calls.
#pragma once

#include "ir/runtime.hpp"

namespace stanchion::solvers {

void add_solver_routines(ir::HostFunctions& host);

}  // namespace stanchion::solvers
