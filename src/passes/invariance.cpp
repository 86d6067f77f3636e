#include "passes/invariance.hpp"

#include <algorithm>

namespace stanchion::passes {

std::vector<Node*> inputs_of(Node* statement) {
  std::vector<Node*> inputs;
  ir::walk(statement, [&](const Node* node) {
    for (Node* arg : node->args) {
      if (arg->parent == statement->parent && arg != statement) inputs.push_back(arg);
    }
  });
  return inputs;
}

std::unordered_set<const Node*> find_independent(const Block& block,
                                                 const std::function<bool(Node*, const ir::Effects&)>& eligible) {
  struct Statement {
    Node* node;
    std::vector<Node*> inputs;
    ir::Effects effects;
  };
  std::vector<Statement> statements;
  std::unordered_set<const Node*> ahead;
  for (Node* node : block.nodes) {
    const ir::Effects& effects =
        statements.emplace_back(Statement{node, inputs_of(node), ir::effects_of(node)}).effects;
    if (!effects.ordered && eligible(node, effects)) ahead.insert(node);
  }
  for (size_t before = 0; before != ahead.size();) {
    before = ahead.size();
    std::unordered_set<const Node*> seen_by_others;
    for (const Statement& statement : statements) {
      if (!std::ranges::all_of(statement.inputs, [&](const Node* input) { return ahead.contains(input); }))
        ahead.erase(statement.node);
      for (const ir::BufferUse& use : statement.effects.buffers) {
        if (!ahead.contains(statement.node)) seen_by_others.insert(use.buffer);
        if (use.written() && seen_by_others.contains(use.buffer)) ahead.erase(use.buffer);
      }
    }
  }
  return ahead;
}

}  // namespace stanchion::passes
