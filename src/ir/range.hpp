// Interval arithmetic, with which checks are proved once instead of being run.
#pragma once

#include "ir/ir.hpp"

namespace stanchion::ir {

// From the node's op and the ranges of its args.
Range infer_range(const Module& module, const Node& node);

// The result of a comparison, if it is the same for all values.
std::optional<bool> decide_comparison(Op op, Node* a, Node* b);

}  // namespace stanchion::ir
