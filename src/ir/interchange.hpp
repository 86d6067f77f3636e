// Lets a short map around a long one change places with it.
#pragma once

#include "ir/ir.hpp"

namespace stanchion::ir {

// The map of at least `least_rows` that ends the body of a much shorter one, if only values come before it and the two
// can change places.
Node* interchangeable_map(Node* outer, int64_t least_rows);

}  // namespace stanchion::ir
