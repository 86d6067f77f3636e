// The builder hoists single values. This moves whole computations: a sum, a factorisation, a check of every element.
#include <algorithm>

#include "passes/invariance.hpp"
#include "passes/passes.hpp"

namespace stanchion::passes {
namespace {

bool is_computation(const Node* node) { return node->op == Op::For || node->op == Op::Routine; }

std::unordered_set<const Node*> find_invariant(Node* loop) {
  const Block& body = *loop->blocks[0];
  if (loop->args.size() > 1 || loop->args[0]->range.low < 1 || std::ranges::none_of(body.nodes, is_computation))
    return {};
  const ir::Effects whole = ir::effects_of(loop);
  auto invariant = find_independent(body, [&](Node* statement, const ir::Effects& effects) {
    bool eligible = std::ranges::none_of(effects.buffers, [&](const ir::BufferUse& use) {
      const ir::BufferUse* outer = whole.find(use.buffer);
      return outer && outer->written();
    });
    ir::walk(statement, [&](const Node* node) {
      eligible &= std::ranges::find(node->args, loop) == node->args.end();
      eligible &= node->op != Op::Routine || (node->number > 0 && node->text.empty());
    });
    return eligible && statement->op != Op::Adjoint;
  });
  return std::ranges::any_of(invariant, is_computation) ? invariant : std::unordered_set<const Node*>();
}

class Hoister : public Rewriter {
 public:
  Hoister(ir::Function& function, ir::Hoisting hoisting) : Rewriter(function, hoisting) {
    ir::walk(*function.body, [&](Node* node) {
      if (node->op == Op::For) hoisted.merge(find_invariant(node));
    });
  }

  std::unordered_set<const Node*> hoisted;

  using Rewriter::clone;
  void clone(Node* node) override {
    if (!hoisted.contains(node)) place(node);
  }

 private:
  void place(Node* node) {
    for (Node* inner : node->op == Op::For ? node->blocks[0]->nodes : std::vector<Node*>()) {
      if (hoisted.contains(inner)) place(inner);
    }
    Rewriter::clone(node);
  }
};

}  // namespace

bool hoist_loops(ir::Function& function, ir::Hoisting hoisting) {
  Hoister pass(function, hoisting);
  if (!pass.hoisted.empty()) pass.run();
  return !pass.hoisted.empty();
}

}  // namespace stanchion::passes
