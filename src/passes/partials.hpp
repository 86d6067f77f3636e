// The derivative rules of scalar ops.
#pragma once

#include "passes/rewriter.hpp"

namespace stanchion::passes {

// What argument `k` of a pure node receives from the node's adjoint; null for nothing. `copy` gives the values.
Node* pull_back(ir::Builder& b, ir::Cloner& copy, Node* node, size_t k, Node* adjoint);

}  // namespace stanchion::passes
