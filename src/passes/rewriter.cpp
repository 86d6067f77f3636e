#include "passes/rewriter.hpp"

#include <algorithm>

namespace stanchion::passes {

void Rewriter::run() {
  clone(*source.body);
  commit();
}

void Rewriter::commit() {
  if (source.result) draft.result = (*this)(source.result);
  source = std::move(draft);
}

Node* new_constant(ir::Function& function, ir::Type type, double value) {
  ir::Builder b(function);
  return type == ir::Type::Real ? b.real(value) : b.integer(static_cast<int64_t>(value));
}

std::vector<int> count_uses(const ir::Function& function) {
  std::vector<int> uses(function.node_count());
  ir::walk(*function.body, [&](const Node* node) {
    for (const Node* arg : node->args) ++uses[arg->id];
  });
  if (function.result) ++uses[function.result->id];
  return uses;
}

void for_each_block(Block& block, const std::function<void(Block&)>& visit) {
  visit(block);
  for (const Node* node : block.nodes) {
    for (Block* inner : node->blocks) for_each_block(*inner, visit);
  }
}

void replace_uses(Node* within, const Node* from, Node* to) {
  ir::walk(within,
           [&](Node* node) { std::replace(node->args.begin(), node->args.end(), const_cast<Node*>(from), to); });
}

Node* statement_of(Node* node, const Block* block) {
  while (node && node->parent != block) node = node->parent ? node->parent->owner : nullptr;
  return node;
}

bool may_overlap(Indices a, Indices b) {
  for (size_t d = 0; d < a.size(); ++d) {
    const ir::Shifted x = ir::as_shifted(a[d]);
    const ir::Shifted y = ir::as_shifted(b[d]);
    if (x.base == y.base && x.offset != y.offset) return false;
    if (a[d]->range.high < b[d]->range.low || b[d]->range.high < a[d]->range.low) return false;
  }
  return true;
}

bool writes(const Node* node, const Node* buffer) {
  size_t outputs = 0;
  if (node->op == Op::Store || node->op == Op::Accumulate || node->op == Op::Resize) outputs = 1;
  if (node->op == Op::Routine) outputs = node->number;
  if (node->op == Op::Reverse) outputs = node->args.size();
  const auto written = std::span(node->args).first(outputs);
  return std::ranges::find(written, buffer) != written.end();
}

}  // namespace stanchion::passes
