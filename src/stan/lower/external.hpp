// Functions without a body, which are bound to objects of the host (see ir/external.hpp).
#pragma once

#include <span>

#include "stan/ast.hpp"

namespace stanchion::ir {
class External;
}

namespace stanchion::stan::lower {

class Lowering;
struct Value;

// Throws Error unless the declared types can hold what the object takes and gives.
void check_binding(const FunctionDefinition& function, const ir::External& external);

Value call_external(Lowering& lowering, const FunctionDefinition& function, std::span<const Value> args);

}  // namespace stanchion::stan::lower
