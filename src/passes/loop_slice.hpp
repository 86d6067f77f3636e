// The part of a loop's body that some of its effects need.
#pragma once

#include <unordered_set>

#include "passes/rewriter.hpp"

namespace stanchion::passes {

using Slice = std::unordered_set<const Node*>;

// The nodes in the loop that compute the roots, in this iteration or a later one, with the checks that make them safe
// to run.
Slice slice_loop(Node* loop, const std::function<bool(const Node*)>& is_root);

}  // namespace stanchion::passes
