// What the passes share.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "ir/analysis.hpp"
#include "ir/builder.hpp"

namespace stanchion::passes {

using ir::Block;
using ir::Node;
using ir::Op;
using Indices = std::span<Node* const>;

struct Draft {
  Draft(const ir::Function& source, ir::Hoisting hoisting) : draft(*source.module, source.name), b(draft, hoisting) {}
  ir::Function draft;
  ir::Builder b;
};

// A pass that builds a new function from the old.
class Rewriter : protected Draft, public ir::Cloner {
 public:
  Rewriter(ir::Function& function, ir::Hoisting hoisting) : Draft(function, hoisting), Cloner(b), source(function) {}
  // Copies the whole function and replaces it.
  void run();

 protected:
  void commit();
  ir::Function& source;
};

// For a pass that edits in place, without a builder.
Node* new_constant(ir::Function& function, ir::Type type, double value);

// How often each node, by id, is an argument.
std::vector<int> count_uses(const ir::Function& function);

// Every block, each before those nested in it. `visit` may change the block's nodes.
void for_each_block(Block& block, const std::function<void(Block&)>& visit);

void replace_uses(Node* within, const Node* from, Node* to);

// The node of `block` in which `node` is nested, or `node` itself; null if it is outside the block.
Node* statement_of(Node* node, const Block* block);

bool may_overlap(Indices a, Indices b);

// Whether the node writes this buffer directly, rather than through its blocks.
bool writes(const Node* node, const Node* buffer);

}  // namespace stanchion::passes
