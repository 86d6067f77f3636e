#include <algorithm>

#include "passes/passes.hpp"
#include "passes/rewriter.hpp"

namespace stanchion::passes {
namespace {

// The sum in which the element's old value is a term, and used nowhere else; null if there is none.
Node** find_old_value(Node*& value, const Node* store, const std::vector<int>& uses, int depth = 0) {
  constexpr int kMaxTerms = 8;
  if (value->parent != store->parent || uses[value->id] != 1 || depth > kMaxTerms) return nullptr;
  if (value->op == Op::Load) {
    const bool same = value->buffer() == store->buffer() && std::ranges::equal(value->indices(), store->indices());
    return same && depth > 0 ? &value : nullptr;
  }
  if (value->op != Op::Add && value->op != Op::Sub) return nullptr;
  Node** found = find_old_value(value->args[0], store, uses, depth + 1);
  return found || value->op == Op::Sub ? found : find_old_value(value->args[1], store, uses, depth + 1);
}

}  // namespace

bool recognize_sums(ir::Function& function) {
  const std::vector<int> uses = count_uses(function);
  bool changed = false;
  for_each_block(*function.body, [&](Block& block) {
    for (auto store = block.nodes.begin(); store != block.nodes.end(); ++store) {
      Node** old = (*store)->op == Op::Store ? find_old_value((*store)->args.back(), *store, uses) : nullptr;
      if (!old) continue;
      bool overwritten = false;
      for (auto between = store; *--between != *old;) {
        ir::walk(*between, [&](const Node* node) { overwritten |= writes(node, (*store)->buffer()); });
      }
      if (overwritten) continue;
      *old = new_constant(function, (*old)->type, 0);
      (*store)->op = Op::Accumulate;
      changed = true;
    }
  });
  return changed;
}

}  // namespace stanchion::passes
