// The rare special functions, which the library reaches through host__.
#pragma once

#include "ir/runtime.hpp"

namespace stanchion::linalg {

void add_special_functions(ir::HostFunctions& host);

}  // namespace stanchion::linalg
