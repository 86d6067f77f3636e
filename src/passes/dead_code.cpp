#include "passes/passes.hpp"
#include "passes/rewriter.hpp"

namespace stanchion::passes {
namespace {

bool is_root(const Node* node) {
  switch (node->op) {
    case Op::Argument:  // Even an unused parameter has a gradient to be zeroed.
    case Op::Check:
    case Op::Print:
    case Op::Random: return true;
    case Op::Routine: return node->number == 0 || !node->text.empty();
    default: return false;
  }
}

}  // namespace

void remove_dead_code(ir::Function& function) {
  // For a buffer: the nodes that write it. For a Reverse: those that write adjoints inside it.
  std::vector<std::vector<Node*>> needs(function.node_count());
  std::vector<bool> live(function.node_count());
  std::vector<Node*> pending;
  const auto mark = [&](Node* node) {
    if (node && !live[node->id]) {
      live[node->id] = true;
      pending.push_back(node);
    }
  };
  const auto enclosing_reverse = [](const Node* node) {
    Node* owner = node->parent->owner;
    while (owner && owner->op != Op::Reverse) owner = owner->parent->owner;
    return owner;
  };
  ir::walk(*function.body, [&](Node* node) {
    if (is_root(node) && !enclosing_reverse(node)) mark(node);
    if (Node* reverse = is_root(node) ? enclosing_reverse(node) : nullptr) needs[reverse->id].push_back(node);
    for (const Node* arg : node->args) {
      if (arg->is_buffer() && writes(node, arg))
        needs[(arg->op == Op::Adjoint ? enclosing_reverse(node) : arg)->id].push_back(node);
    }
  });
  mark(function.result);
  while (!pending.empty()) {
    const Node* node = pending.back();
    pending.pop_back();
    for (Node* arg : node->args) mark(arg);
    for (Node* needed : needs[node->id]) mark(needed);
    if (node->parent) mark(node->parent->owner);
  }
  for_each_block(*function.body,
                 [&](Block& block) { std::erase_if(block.nodes, [&](const Node* node) { return !live[node->id]; }); });
}

}  // namespace stanchion::passes
