// Finds the statements of a block that could run ahead of the others.
#pragma once

#include <unordered_set>

#include "passes/rewriter.hpp"

namespace stanchion::passes {

// The nodes of a statement's own block that it uses.
std::vector<Node*> inputs_of(Node* statement);

// The most statements that are each `eligible`, use only one another, and write only buffers that the other
// statements see in their final state.
std::unordered_set<const Node*> find_independent(const Block& block,
                                                 const std::function<bool(Node*, const ir::Effects&)>& eligible);

}  // namespace stanchion::passes
