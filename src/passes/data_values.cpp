#include "passes/data_values.hpp"

#include <algorithm>

namespace stanchion::passes {
namespace {

DataValue classify(Node* node, const std::vector<DataValue>& facts) {
  if (node->op == Op::For) return {ir::constant_int(node->args[0]) && node->args.size() == 1, false, 0, {node}};
  if (node->op == Op::Data) return {true, false, static_cast<double>(*ir::static_size(node))};
  const bool safe_load = node->op == Op::Load && ir::in_bounds(node->buffer(), node->indices());
  if (!node->is_pure() && !safe_load) return {};
  const bool divides = node->op == Op::Div && node->type == ir::Type::Real;
  DataValue fact{true, divides || node->op == Op::Call || node->op == Op::HostCall || node->op == Op::Sqrt};
  for (const Node* arg : node->args) {
    if (arg->op == Op::Const) continue;
    const DataValue& operand = facts[arg->id];
    if (!operand.known) return {};
    fact.dear |= operand.dear;
    fact.largest_data = std::max(fact.largest_data, operand.largest_data);
    for (Node* loop : operand.loops) {
      if (std::ranges::find(fact.loops, loop) == fact.loops.end()) fact.loops.push_back(loop);
    }
  }
  std::ranges::sort(fact.loops, std::greater<>(), [](const Node* loop) { return loop->parent->depth; });
  return fact;
}

}  // namespace

double DataValue::size() const {
  double size = 1;
  for (const Node* loop : loops) size *= static_cast<double>(loop->args[0]->number);
  return size;
}

std::vector<DataValue> find_data_values(const ir::Function& function) {
  std::vector<DataValue> facts(function.node_count());
  ir::walk(*function.body, [&](Node* node) { facts[node->id] = classify(node, facts); });
  return facts;
}

Node* compute_data_value(ir::Cloner& cloner, Node* value) {
  if (cloner(value) == value) {
    for (Node* arg : value->args) compute_data_value(cloner, arg);
    cloner.clone(value);
  }
  return cloner(value);
}

}  // namespace stanchion::passes
