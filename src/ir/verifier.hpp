// Checks that a function obeys ir.hpp.
#pragma once

#include "ir/ir.hpp"

namespace stanchion::ir {

// The type that an op has with these args. Nothing if the node is free to choose, or if args are missing.
std::optional<Type> implied_type(Op op, std::span<Node* const> args);

bool has_valid_arity(const Node& node);

// Throws InternalError, with the function's text.
void verify(const Function& function);

}  // namespace stanchion::ir
