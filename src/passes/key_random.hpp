// Frees random numbers from their order, so that loops which draw them can become maps.
#pragma once

#include "ir/ir.hpp"

namespace stanchion::passes {

// Replaces each Random by a pure function of a key, of which Random it is, and of the indices of the loops around it.
// The key is the two elements of argument 0 from `key_offset` on, as ir::split_key gives them.
void key_random(ir::Function& function, int64_t key_offset);

// Whether another function of the module has a Random, as a recursive one may. Its calls have no such indices.
bool callees_draw_random(const ir::Function& function);

}  // namespace stanchion::passes
