// Lets a loop that counts become a map.
#pragma once

#include "ir/ir.hpp"

namespace stanchion::passes {

// `count += x` checks for overflow in every turn, which orders the turns. If x is never negative, one check after the
// loop is enough. For optimised code, whose checks have no messages.
void free_counters(ir::Function& function);

}  // namespace stanchion::passes
