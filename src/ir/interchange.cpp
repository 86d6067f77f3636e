#include "ir/interchange.hpp"

#include <algorithm>

#include "ir/analysis.hpp"

namespace stanchion::ir {
namespace {

constexpr int64_t kLeastRatio = 16;

bool is_fixed_map(const Node* node) { return node->op == Op::For && node->parallel && constant_int(node->args[0]); }

}  // namespace

Node* interchangeable_map(Node* outer, int64_t least_rows) {
  if (!is_fixed_map(outer) || outer->blocks[0]->nodes.empty()) return nullptr;
  const std::vector<Node*>& body = outer->blocks[0]->nodes;
  Node* inner = body.back();
  if (!is_fixed_map(inner) || inner->args[0]->number < std::max(least_rows, kLeastRatio * outer->args[0]->number)) {
    return nullptr;
  }
  const Effects effects = effects_of(outer);
  const auto is_value = [&](const Node* node) {
    return node == inner || node->is_pure() || (node->op == Op::Load && !effects.find(node->buffer())->written());
  };
  const auto stays_map = [&](const BufferUse& use) {
    return !use.written() || (!use.read && !use.stored) || owned_dimension(use, inner);
  };
  return std::ranges::all_of(body, is_value) && std::ranges::all_of(effects.buffers, stays_map) ? inner : nullptr;
}

}  // namespace stanchion::ir
