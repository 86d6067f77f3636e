// The builder's algebraic rules. Those for Reals change no result, apart from the sign of a zero.
#pragma once

#include "ir/builder.hpp"

namespace stanchion::ir {

// A simpler form of a pure op, or null. May put the args in their canonical order.
Node* fold(Builder& builder, Op op, Type type, std::vector<Node*>& args, const Attributes& attributes);

// The element, if the indices or the range give it away; otherwise null.
Node* fold_data_load(Builder& builder, const Node* data, std::span<Node* const> indices);

}  // namespace stanchion::ir
