#include "ir/analysis.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "ir/range.hpp"

namespace stanchion::ir {
namespace {

constexpr double kUnknownLength = 16;

double likely_length(const Node* count) {
  if (const auto known = constant_int(count)) {
    return *known == kUnbounded ? kUnknownLength : static_cast<double>(std::max<int64_t>(*known, 0));
  }
  const bool bounded = count->range.high < 1e8;
  return bounded ? (std::max(count->range.low, 0.0) + std::max(count->range.high, 0.0)) / 2 : kUnknownLength;
}

double block_work(const Module& module, const Block& block) {
  double work = 0;
  for (const Node* node : block.nodes) work += estimate_work(module, node);
  return work;
}

// In a scalar function, the dearer side of a branch is there for rare arguments.
double usual_work(const Module& module, const Block& block) {
  double work = 0;
  for (const Node* node : block.nodes) {
    work += node->op == Op::If
                ? 1 + std::min(usual_work(module, *node->blocks[0]), usual_work(module, *node->blocks[1]))
                : estimate_work(module, node);
  }
  return work;
}

// Dense routines take about the largest operand's size times the least of the largest matrix's dimensions.
double routine_work(const Node* routine) {
  double work = std::max(routine->real, routine->text.empty() ? 100 : 1e5);
  for (const Node* operand : routine->args) {
    if (!operand->is_buffer() || operand->op == Op::Adjoint || operand->args.empty()) continue;
    double size = 1;
    double least = likely_length(operand->args[0]);
    for (const Node* dim : operand->args) {
      size *= likely_length(dim);
      least = std::min(least, likely_length(dim));
    }
    work = std::max(work, operand->args.size() == 2 && routine->number > 0 ? size * least : size);
  }
  return work;
}

}  // namespace

void walk(const Block& block, const std::function<void(Node*)>& visit) {
  for (Node* node : block.nodes) walk(node, visit);
}

void walk(Node* node, const std::function<void(Node*)>& visit) {
  visit(node);
  for (const Block* block : node->blocks) walk(*block, visit);
}

bool is_within(const Node* node, const Node* construct) {
  while (node && node != construct) node = node->parent ? node->parent->owner : nullptr;
  return node != nullptr;
}

bool depends_on(const Node* node, const Node* source) {
  std::vector<const Node*> pending{node};
  std::unordered_set<const Node*> seen;
  while (!pending.empty()) {
    const Node* next = pending.back();
    pending.pop_back();
    if (next == source) return true;
    if (seen.insert(next).second) pending.insert(pending.end(), next->args.begin(), next->args.end());
  }
  return false;
}

Shifted as_shifted(Node* index) {
  if (const auto value = constant_int(index)) return {nullptr, *value};
  if (index->op == Op::Add) {
    if (const auto offset = constant_int(index->args[1])) return {index->args[0], *offset};
  }
  return {index, 0};
}

std::optional<int64_t> static_size(const Node* buffer) {
  if (buffer->op == Op::Resizable) return std::nullopt;
  if (buffer->op == Op::Adjoint) return static_size(buffer->args[0]);
  int64_t size = 1;
  for (const Node* dim : buffer->args) {
    const auto length = constant_int(dim);
    if (!length || __builtin_mul_overflow(size, std::max<int64_t>(*length, 0), &size)) return std::nullopt;
  }
  return size;
}

bool in_bounds(const Node* buffer, std::span<Node* const> indices) {
  if (buffer->op == Op::Resizable || buffer->op == Op::Adjoint) return false;
  for (size_t d = 0; d < indices.size(); ++d) {
    Node zero;
    zero.type = Type::Int;
    zero.range = {0, 0, false};
    if (decide_comparison(Op::Le, &zero, indices[d]) != true) return false;
    if (decide_comparison(Op::Lt, indices[d], buffer->args[d]) != true) return false;
  }
  return true;
}

const BufferUse* Effects::find(const Node* buffer) const {
  const auto found = std::ranges::find(buffers, buffer, &BufferUse::buffer);
  return found == buffers.end() ? nullptr : &*found;
}

Effects effects_of(Node* root) {
  Effects effects;
  std::unordered_map<const Node*, size_t> positions;
  walk(root, [&](Node* node) {
    effects.checks |= node->op == Op::Check || node->op == Op::Routine;
    effects.ordered |= node->op == Op::Print || node->op == Op::Random;
    for (int64_t k = 0; k < std::ssize(node->args); ++k) {
      Node* buffer = node->args[k];
      if (!buffer->is_buffer() || is_within(buffer, root)) continue;
      const auto [position, added] = positions.try_emplace(buffer, effects.buffers.size());
      if (added) effects.buffers.push_back({buffer});
      BufferUse& use = effects.buffers[position->second];
      if (node->is_access()) {
        use.accesses.push_back(node);
        (node->op == Op::Load ? use.read : node->op == Op::Store ? use.stored : use.accumulated) = true;
      } else {
        use.whole = use.read = true;
        use.stored |=
            node->op == Op::Resize || node->op == Op::Reverse || (node->op == Op::Routine && k < node->number);
      }
    }
  });
  return effects;
}

std::optional<int> owned_dimension(const BufferUse& use, const Node* loop) {
  if (use.whole || use.accesses.empty()) return std::nullopt;
  for (int d = 0; d < use.buffer->rank(); ++d) {
    const Shifted first = as_shifted(use.accesses[0]->indices()[d]);
    const auto same = [&](const Node* access) { return as_shifted(access->indices()[d]) == first; };
    if (first.base == loop && std::ranges::all_of(use.accesses, same)) return d;
  }
  return std::nullopt;
}

double estimate_work(const Module& module, const Node* node) {
  switch (node->op) {
    case Op::For: {
      const double length = likely_length(node->args[0]);
      const bool stops_early = node->args.size() > 1;
      return (stops_early ? std::min(length, kUnknownLength) : length) * (1 + block_work(module, *node->blocks[0]));
    }
    case Op::If: return 1 + std::max(block_work(module, *node->blocks[0]), block_work(module, *node->blocks[1]));
    case Op::Call: return usual_work(module, *module.function(node->name).body);
    case Op::HostCall: return 200;
    case Op::Random: return 20;
    case Op::Routine: return routine_work(node);
    default: return node->is_buffer() ? 0 : 1;
  }
}

double estimate_work(const Function& function) { return block_work(*function.module, *function.body); }

}  // namespace stanchion::ir
