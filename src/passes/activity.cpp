#include "passes/activity.hpp"

#include "passes/rewriter.hpp"

namespace stanchion::passes {
namespace {

using Edges = std::vector<std::vector<int>>;

std::vector<bool> reachable(const Edges& edges, std::vector<int> pending) {
  std::vector<bool> seen(edges.size());
  while (!pending.empty()) {
    const int next = pending.back();
    pending.pop_back();
    if (seen[next]) continue;
    seen[next] = true;
    pending.insert(pending.end(), edges[next].begin(), edges[next].end());
  }
  return seen;
}

// Calls `flow` for each pair between which this node passes a derivative.
void for_each_flow(Node* node, const std::function<void(const Node* from, const Node* to)>& flow) {
  switch (node->op) {
    case Op::Load: return flow(node->buffer(), node);
    case Op::Store:
    case Op::Accumulate: return flow(node->value(), node->buffer());
    case Op::Linearized:
      for (size_t k = 1; k < node->args.size(); k += 2) flow(node->args[k], node);
      return;
    case Op::Reverse:
      for (const Node* output : node->args) flow(node, output);
      return ir::walk(node, [&](const Node* inner) {
        if (inner->op == Op::Accumulate && inner->buffer()->op == Op::Adjoint) flow(inner->buffer()->args[0], node);
      });
    default:
      if ((node->op < Op::Add || node->op > Op::Sqrt) && node->op != Op::Select) return;
      for (const Node* arg : node->args) flow(arg, node);
  }
}

}  // namespace

std::vector<bool> find_active(const ir::Function& function, const Derivative& derivative) {
  Edges forward(function.node_count());
  Edges backward(function.node_count());
  std::vector<int> inputs;
  std::vector<int> targets;
  ir::walk(*function.body, [&](Node* node) {
    if (node->op == Op::Argument && derivative.gradient_arguments.contains(static_cast<int>(node->number)))
      inputs.push_back(node->id);
    if (node->op == Op::Argument && node->number == derivative.target_argument) targets.push_back(node->id);
    for_each_flow(node, [&](const Node* from, const Node* to) {
      if (from->type == ir::Type::Int || from->type == ir::Type::Bool) return;
      forward[from->id].push_back(to->id);
      backward[to->id].push_back(from->id);
    });
  });
  std::vector<bool> active = reachable(forward, inputs);
  const std::vector<bool> useful = reachable(backward, targets);
  for (size_t id = 0; id < active.size(); ++id) active[id] = active[id] && useful[id];
  return active;
}

}  // namespace stanchion::passes
