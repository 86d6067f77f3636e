#include "codegen/gpu/shapes.hpp"

#include <algorithm>
#include <unordered_set>

#include "ir/analysis.hpp"

namespace stanchion::codegen::gpu {

std::optional<int64_t> bound_of(const Node* count) {
  // Any Int loaded from an array is below 2^31, which says nothing.
  const double limit = count->op == Op::Const ? ir::kUnbounded - 1 : 1e8;
  if (count->range.high > limit) return std::nullopt;
  return static_cast<int64_t>(std::max(count->range.high, 0.0));
}

std::optional<int64_t> capacity_of(const Node* buffer) {
  if (buffer->op == Op::Resizable) return std::nullopt;
  int64_t size = 1;
  for (const Node* dim : buffer->args) {
    const auto bound = bound_of(dim);
    if (!bound || __builtin_mul_overflow(size, *bound, &size)) return std::nullopt;
  }
  return size;
}

std::vector<int64_t> strides_of(const Node* buffer) {
  std::vector<int64_t> strides(buffer->rank());
  int64_t stride = 1;
  for (int k = 0; k < buffer->rank(); ++k) {
    const int d = buffer->order.empty() ? k : buffer->order[k];
    strides[d] = stride;
    stride *= bound_of(buffer->args[d]).value();
  }
  return strides;
}

std::optional<int64_t> constant_element(const Node* access) {
  if (!ir::in_bounds(access->buffer(), access->indices())) return std::nullopt;
  const std::vector<int64_t> strides = strides_of(access->buffer());
  int64_t element = 0;
  for (size_t d = 0; d < strides.size(); ++d) {
    const auto index = ir::constant_int(access->indices()[d]);
    if (!index) return std::nullopt;
    element += *index * strides[d];
  }
  return element;
}

std::vector<Node*> constructs_around(const Node* node, const Node* outer) {
  std::vector<Node*> constructs;
  for (Node* owner = node->parent->owner; owner != outer; owner = owner->parent->owner) constructs.push_back(owner);
  std::ranges::reverse(constructs);
  return constructs;
}

std::vector<Node*> loops_around(const Node* node, const Node* outer) {
  std::vector<Node*> loops = constructs_around(node, outer);
  std::erase_if(loops, [](const Node* construct) { return construct->op != Op::For; });
  return loops;
}

bool is_map(Node* node) {
  if (node->op != Op::For || !node->parallel || !bound_of(node->args[0])) return false;
  // Partial sums are kept as Reals.
  return std::ranges::none_of(ir::effects_of(node).buffers, [&](const ir::BufferUse& use) {
    return use.buffer->type == Type::Int && use.accumulated && !ir::owned_dimension(use, node);
  });
}

std::vector<Node*> inputs_of(std::span<Node* const> statements) {
  std::vector<Node*> inputs;
  std::unordered_set<const Node*> seen;
  for (Node* statement : statements) {
    ir::walk(statement, [&](Node* node) {
      seen.insert(node);
      for (Node* arg : node->args) {
        if (arg->op != Op::Const && seen.insert(arg).second) inputs.push_back(arg);
      }
    });
  }
  return inputs;
}

std::vector<Node*> owned_sites(std::span<Node* const> sites, const Node* loop) {
  ir::BufferUse owned;
  for (Node* site : sites) {
    owned.buffer = site->buffer();
    owned.accesses.push_back(site);
    if (!ir::owned_dimension(owned, loop)) owned.accesses.pop_back();
  }
  return owned.accesses;
}

}  // namespace stanchion::codegen::gpu
