// Applies the library's transforms and checks to declared variables.
#pragma once

#include "stan/lower/layout.hpp"
#include "stan/lower/lowering.hpp"

namespace stanchion::stan::lower {

// Adds the log Jacobian to the target.
Value constrain(Lowering& lowering, const SizedType& declared, const Layout& layout, const Value& free);
void unconstrain(Lowering& lowering, const SizedType& declared, const Value& value, const Value& free);
void check_constraints(Lowering& lowering, const SizedType& declared, const Value& value, const std::string& name);

// Brings a value that rounding has taken just outside its constraint back in.
Value unround(Lowering& lowering, const SizedType& declared, Value value);

}  // namespace stanchion::stan::lower
