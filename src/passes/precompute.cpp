#include <algorithm>
#include <unordered_set>

#include "ir/exported.hpp"
#include "passes/passes.hpp"
#include "passes/rewriter.hpp"

namespace stanchion::passes {
namespace {

// The top block's nodes that a statement uses from outside itself.
std::vector<Node*> inputs_of(Node* statement) {
  std::vector<Node*> inputs;
  ir::walk(statement, [&](const Node* node) {
    for (Node* arg : node->args) {
      if (arg->parent == statement->parent && arg != statement) inputs.push_back(arg);
    }
  });
  return inputs;
}

// The statements of the top block that can be run now.
std::unordered_set<const Node*> find_fixed(const Block& top) {
  struct Statement {
    Node* node;
    std::vector<Node*> inputs;
    ir::Effects effects;
  };
  std::vector<Statement> statements;
  std::unordered_set<const Node*> fixed;
  for (Node* node : top.nodes) {
    statements.push_back({node, inputs_of(node), ir::effects_of(node)});
    bool possible = !statements.back().effects.ordered && node->op != Op::Argument && node->op != Op::Parameter;
    ir::walk(node, [&](const Node* inner) {
      possible &=
          inner->op != Op::Reverse && !(inner->op == Op::Routine && (inner->number == 0 || !inner->text.empty()));
    });
    if (possible) fixed.insert(node);
  }
  for (size_t before = 0; before != fixed.size();) {
    before = fixed.size();
    std::unordered_set<const Node*> seen_at_run_time;
    for (const auto& [node, inputs, effects] : statements) {
      if (!std::ranges::all_of(inputs, [&](const Node* input) { return fixed.contains(input); })) fixed.erase(node);
      for (const ir::BufferUse& use : effects.buffers) {
        // Only a buffer's final contents can become data.
        if (!fixed.contains(node)) seen_at_run_time.insert(use.buffer);
        if (use.written() && seen_at_run_time.contains(use.buffer)) fixed.erase(use.buffer);
      }
    }
  }
  return fixed;
}

class Substitution : public Rewriter {
 public:
  Substitution(ir::Function& function, const std::unordered_set<const Node*>& fixed)
      : Rewriter(function, ir::Hoisting::Certain), fixed_(fixed) {}

  void receive(Node* node, const ir::Operand& operand) {
    if (!node->is_buffer()) {
      const bool is_real = node->type == ir::Type::Real;
      return bind(node, is_real                       ? b.real(*operand.reals())
                        : node->type == ir::Type::Int ? b.integer(*operand.ints())
                                                      : b.boolean(*operand.ints() != 0));
    }
    bind(node, b.data(source.module->add_data(ir::to_data(operand, node->name))));
  }

  using Rewriter::clone;
  void clone(Node* node) override {
    if (node->op == Op::Dim && fixed_.contains(node->args[0])) {
      if (!fixed_.contains(node)) bind(node, (*this)(node->args[0])->args[node->number]);
    } else if (!fixed_.contains(node)) {
      Rewriter::clone(node);
    }
  }

 private:
  const std::unordered_set<const Node*>& fixed_;
};

}  // namespace

bool precompute(ir::Function& function, const Executor& execute) {
  const std::unordered_set<const Node*> fixed = find_fixed(*function.body);
  if (std::ranges::none_of(fixed, [](const Node* node) { return !node->blocks.empty() || node->op == Op::Routine; }))
    return false;
  Draft ahead(function, ir::Hoisting::Speculative);
  ir::Cloner cloner(ahead.b);
  std::vector<Node*> results;
  for (Node* node : function.body->nodes) {
    if (fixed.contains(node)) {
      cloner.clone(node);
      continue;
    }
    for (Node* input : inputs_of(node)) {
      if (fixed.contains(input) && input->op != Op::Data && std::ranges::find(results, input) == results.end())
        results.push_back(input);
    }
  }
  std::vector<Node*> operands = cloner(results);
  for (Node*& operand : operands) {
    if (operand->type == ir::Type::Bool) operand = ahead.b.op(Op::ToInt, {operand});
  }
  ahead.b.make(Op::Routine, ir::Type::Void, std::move(operands), {.name = "export"});

  Substitution substitution(function, fixed);
  ir::Environment environment;
  environment.receive = [&](std::span<const ir::Operand> values) {
    for (size_t k = 0; k < results.size(); ++k) substitution.receive(results[k], values[k]);
  };
  // A failure is left for run time, where it is reported in its place.
  if (execute(ahead.draft, environment) != ir::Status::Ok) return false;
  substitution.run();
  return true;
}

}  // namespace stanchion::passes
