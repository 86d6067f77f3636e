#include <algorithm>
#include <cmath>

#include "passes/passes.hpp"
#include "passes/rewriter.hpp"

namespace stanchion::passes {
namespace {

bool touches(Node* statement, const Node* buffer, Op op) {
  bool found = false;
  ir::walk(statement, [&](const Node* node) { found |= node->op == op && node->buffer() == buffer; });
  return found;
}

// Whether the statements store the buffer exactly once on every path, and otherwise only add to it, afterwards.
bool builds_sum(std::span<Node* const> statements, const Node* buffer) {
  bool started = false;
  for (Node* statement : statements) {
    if (!touches(statement, buffer, Op::Store)) {
      if (!started && touches(statement, buffer, Op::Accumulate)) return false;
      continue;
    }
    const auto on_side = [&](const Block* side) { return builds_sum(side->nodes, buffer); };
    if (started ||
        !(statement->op == Op::Store || (statement->op == Op::If && std::ranges::all_of(statement->blocks, on_side)))) {
      return false;
    }
    started = true;
  }
  return started;
}

class DirectSums : public Rewriter {
 public:
  DirectSums(ir::Function& function, Node* target)
      : Rewriter(function, ir::Hoisting::Certain), target_(target), uses_(count_uses(function)) {
    factors_[target] = 1;
    find_sums(*function.body);
  }

  bool found() const { return factors_.size() > 1; }

  using Rewriter::clone;
  void clone(Node* node) override {
    const auto factor = node->is_access() && node->buffer() != target_ ? factors_.find(node->buffer()) : factors_.end();
    if (factor == factors_.end()) return Rewriter::clone(node);
    if (node->op == Op::Load) return bind(node, b.real(0));
    b.accumulate((*this)(target_), {}, b.mul((*this)(node->value()), b.real(factor->second)));
  }

 private:
  void find_sums(const Block& block) {
    for (auto node = block.nodes.rbegin(); node != block.nodes.rend(); ++node) {
      for (const Block* inner : (*node)->blocks) find_sums(*inner);
      if ((*node)->op != Op::Store && (*node)->op != Op::Accumulate) continue;
      if (const auto factor = factors_.find((*node)->buffer()); factor != factors_.end()) {
        follow((*node)->value(), factor->second, block);
      }
    }
  }

  void follow(const Node* term, double factor, const Block& block) {
    if (term->parent != &block || uses_[term->id] != 1) return;
    if (term->op == Op::Add || term->op == Op::Sub) {
      follow(term->args[0], factor, block);
      follow(term->args[1], term->op == Op::Add ? factor : -factor, block);
    } else if (term->op == Op::Neg) {
      follow(term->args[0], -factor, block);
    } else if (term->op == Op::Mul && term->args[1]->op == Op::Const && std::isnormal(term->args[1]->real)) {
      follow(term->args[0], factor * term->args[1]->real, block);
    } else if (term->op == Op::Load && is_private_sum(term, block)) {
      factors_[term->buffer()] = factor;
    }
  }

  // Whether the load is the only look at a scalar that the statements before it sum up.
  bool is_private_sum(const Node* load, const Block& block) const {
    const Node* buffer = load->buffer();
    if (buffer->op != Op::Alloc || buffer->rank() > 0) return false;
    const auto end = std::ranges::find(block.nodes, load);
    const std::span<Node* const> before(
        buffer->parent == &block ? std::ranges::find(block.nodes, buffer) : block.nodes.begin(), end);
    int written = 0;
    for (Node* statement : before) {
      ir::walk(statement, [&](const Node* node) { written += node->is_access() && writes(node, buffer) ? 1 : 0; });
    }
    return written + 1 == uses_[buffer->id] && builds_sum(before, buffer);
  }

  Node* target_;
  std::vector<int> uses_;
  std::unordered_map<const Node*, double> factors_;  // With which each buffer enters the target.
};

}  // namespace

bool direct_sums(ir::Function& function, int target_argument) {
  Node* target = nullptr;
  bool read = false;
  ir::walk(*function.body, [&](Node* node) {
    if (node->op == Op::Argument && node->number == target_argument) target = node;
    read |= node->op == Op::Load && node->buffer() == target;
  });
  if (read) return false;
  DirectSums pass(function, target);
  if (!pass.found()) return false;
  pass.run();
  return true;
}

}  // namespace stanchion::passes
