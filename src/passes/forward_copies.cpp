#include <algorithm>

#include "passes/passes.hpp"
#include "passes/rewriter.hpp"

namespace stanchion::passes {
namespace {

// Whether the store runs exactly once for each element of its buffer, each time its statement of `block` does.
bool fills_buffer(const Node* store, const Block* block) {
  const Indices indices = store->indices();
  size_t spanned = 0;
  for (const Block* inner = store->parent; inner != block; inner = inner->owner->parent) {
    const Node* loop = inner->owner;
    const auto own = std::ranges::find(indices, loop);
    if (own == indices.end() || loop->args.size() > 1 || store->buffer()->args[own - indices.begin()] != loop->args[0])
      return false;
    ++spanned;
  }
  const auto is_single = [](const Node* dim) { return ir::constant_int(dim) == 1; };
  return spanned + std::ranges::count_if(store->buffer()->args, is_single) == indices.size();
}

}  // namespace

bool forward_copies(ir::Function& function) {
  std::unordered_map<const Node*, std::vector<Node*>> uses;  // In program order.
  std::vector<int> order(function.node_count());
  std::vector<Node*> buffers;
  int position = 0;
  ir::walk(*function.body, [&](Node* node) {
    order[node->id] = position++;
    if (node->op == Op::Alloc && node->rank() > 0) buffers.push_back(node);
    for (const Node* arg : node->args) {
      if (arg->is_buffer()) uses[arg].push_back(node);
    }
  });
  bool changed = false;
  for (Node* copy : buffers) {
    const std::vector<Node*> of_copy = uses[copy];
    if (of_copy.empty() || of_copy[0]->op != Op::Store || of_copy[0]->value()->op != Op::Load) continue;
    Node* store = of_copy[0];
    const Node* load = store->value();
    Node* original = load->buffer();
    const Block* block = copy->parent;
    if (original->op != Op::Alloc || original->parent != block || original->args != copy->args ||
        !std::ranges::equal(load->indices(), store->indices()) || !fills_buffer(store, block)) {
      continue;
    }
    const int start = order[statement_of(store, block)->id];
    std::vector<Node*>& of_original = uses[original];
    const auto later = std::ranges::find_if(of_original, [&](const Node* use) { return order[use->id] >= start; });
    const bool handed_over =
        std::all_of(later, of_original.end(), [&](const Node* use) { return use == load; }) &&
        std::ranges::none_of(of_copy, [&](Node* use) {
          return use != store && writes(use, copy) && statement_of(use, block) == statement_of(store, block);
        });
    const bool both_stay =
        std::none_of(later, of_original.end(), [&](const Node* use) { return writes(use, original); }) &&
        std::none_of(of_copy.begin() + 1, of_copy.end(), [&](const Node* use) { return writes(use, copy); });
    if (!handed_over && !both_stay) continue;
    std::erase(store->parent->nodes, store);
    for (Node* use : std::span(of_copy).subspan(1)) {
      std::ranges::replace(use->args, copy, original);
      of_original.push_back(use);
    }
    std::ranges::sort(of_original, {}, [&](const Node* use) { return order[use->id]; });
    changed = true;
  }
  return changed;
}

}  // namespace stanchion::passes
