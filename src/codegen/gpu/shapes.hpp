// Sizes and nesting, as the parts of the GPU schedule ask about them.
#pragma once

#include <optional>
#include <vector>

#include "ir/ir.hpp"

namespace stanchion::codegen::gpu {

using ir::Node;
using ir::Op;
using ir::Type;

inline int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

// The most that a count or a dimension can be, if that is known.
std::optional<int64_t> bound_of(const Node* count);

// Elements that suffice for a buffer whose dimensions have bounds, and the step of each index among them.
std::optional<int64_t> capacity_of(const Node* buffer);
std::vector<int64_t> strides_of(const Node* buffer);

// The element that an access touches, if its indices are constants.
std::optional<int64_t> constant_element(const Node* access);

// The loops and branches around `node` inside `outer`, outermost first.
std::vector<Node*> constructs_around(const Node* node, const Node* outer);
std::vector<Node*> loops_around(const Node* node, const Node* outer);

inline bool is_fixed_loop(const Node* node) {
  return node->op == Op::For && node->args.size() == 1 && node->args[0]->op == Op::Const;
}

// A loop whose iterations a GPU can run side by side.
bool is_map(Node* node);

// The values and buffers that the statements use and do not define, other than constants, in order of first use.
std::vector<Node*> inputs_of(std::span<Node* const> statements);

// Those of the Accumulates that add to an element which belongs to one iteration of the loop.
std::vector<Node*> owned_sites(std::span<Node* const> sites, const Node* loop);

}  // namespace stanchion::codegen::gpu
