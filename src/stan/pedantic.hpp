// Warnings about programs that are valid, but probably not what was meant.
#pragma once

#include "stan/ast.hpp"

namespace stanchion::stan {

// Adds to the notes of a checked program: parameters that are unused, have no prior, have several, steer control flow,
// or serve as a scale without a lower bound.
void add_pedantic_warnings(Program& program);

}  // namespace stanchion::stan
