#include <algorithm>
#include <unordered_set>

#include "ir/exported.hpp"
#include "passes/invariance.hpp"
#include "passes/passes.hpp"

namespace stanchion::passes {
namespace {

bool can_run_now(Node* statement, const ir::Effects& /*effects*/) {
  bool possible = statement->op != Op::Argument && statement->op != Op::Parameter;
  ir::walk(statement, [&](const Node* node) {
    possible &= node->op != Op::Reverse && (node->op != Op::Routine || (node->number > 0 && node->text.empty()));
  });
  return possible;
}

class Substitution : public Rewriter {
 public:
  Substitution(ir::Function& function, const std::unordered_set<const Node*>& fixed)
      : Rewriter(function, ir::Hoisting::Certain), fixed_(fixed) {}

  void receive(Node* node, const ir::Operand& operand) {
    if (!node->is_buffer()) {
      Node* value = b.real(*operand.reals());
      if (node->type != ir::Type::Real) value = b.op(Op::ToBits, {value});
      return bind(node, node->type == ir::Type::Bool ? b.op(Op::Ne, {value, b.integer(0)}) : value);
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
  const std::unordered_set<const Node*> fixed = find_independent(*function.body, can_run_now);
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
    // A routine would keep only 32 bits of an Int.
    if (operand->type == ir::Type::Int && !operand->is_buffer()) operand = ahead.b.op(Op::FromBits, {operand});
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
