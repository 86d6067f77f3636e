// Checks that a function obeys ir.hpp.
#pragma once

#include "ir/ir.hpp"

namespace stanchion::ir {

// Throws InternalError, with the function's text.
void verify(const Function& function);

}  // namespace stanchion::ir
