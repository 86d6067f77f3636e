#include "codegen/cpu/variation.hpp"

#include <algorithm>

#include "codegen/llvm/emitter.hpp"
#include "codegen/llvm/facts.hpp"
#include "ir/analysis.hpp"

namespace stanchion::codegen::cpu {
namespace {

using ir::Op;

std::optional<int64_t> product(std::optional<int64_t> a, std::optional<int64_t> b) {
  if (a == 0 || b == 0) return 0;
  constexpr int64_t kLimit = int64_t{1} << 40;
  int64_t result = 0;
  if (!a || !b || __builtin_mul_overflow(*a, *b, &result) || result > kLimit || result < -kLimit) return std::nullopt;
  return result;
}

std::optional<int64_t> sum(std::optional<int64_t> a, std::optional<int64_t> b) {
  return a && b ? product(*a + *b, 1) : std::nullopt;
}

}  // namespace

Variation::Variation(const ir::Node* loop) : body_(loop->blocks[0]), steps_{{loop, 1}} { analyse(); }

Variation::Variation(const ir::Function& function, std::vector<bool> varying_parameters)
    : body_(function.body), varying_parameters_(std::move(varying_parameters)) {
  analyse();
}

// Local buffers start out shared by the lanes; each one that cannot be may make others vary.
void Variation::analyse() {
  for (bool changed = true; changed;) {
    changed = false;
    llvm::walk_executed(*body_, [&](const ir::Node* node) {
      if (node->op != Op::Store && node->op != Op::Accumulate) {
        if (const auto found = infer_step(node); found != 0) steps_[node] = found;
      } else if (is_local(node->buffer()) && is_uniform(node->buffer())) {
        if (memory_step(node) == 0 && is_uniform(node->value()) && !is_partial(node)) return;
        steps_[node->buffer()] = std::nullopt;
        changed = true;
      }
    });
  }
}

std::optional<int64_t> Variation::infer_step(const ir::Node* node) const {
  if (node->op != Op::Load && !node->is_pure()) return 0;
  if (node->op == Op::Linearized) return step(node->args[0]);
  if (std::ranges::all_of(node->args, [&](const ir::Node* arg) { return is_uniform(arg); })) return 0;
  const ir::Node* a = node->args.front();
  const ir::Node* b = node->args.back();
  if (is_varying(a) || is_varying(b)) return std::nullopt;
  switch (node->op) {
    case Op::Add: return sum(step(a), step(b));
    case Op::Sub: return sum(step(a), product(step(b), -1));
    case Op::Neg: return product(step(a), -1);
    case Op::Mul: return is_uniform(b) ? product(step(a), ir::constant_int(b)) : product(step(b), ir::constant_int(a));
    default: return std::nullopt;
  }
}

std::optional<int64_t> Variation::step(const ir::Node* value) const {
  if (value->op == Op::Parameter) {
    return !varying_parameters_.empty() && varying_parameters_[value->number] ? std::nullopt
                                                                              : std::optional<int64_t>(0);
  }
  const auto found = steps_.find(value);
  return found == steps_.end() ? 0 : found->second;
}

std::optional<int64_t> Variation::memory_step(const ir::Node* access) const {
  const ir::Node* buffer = access->buffer();
  const std::vector<ir::Node*> indices = llvm::joined_indices(access);
  std::optional<int64_t> total = 0;
  std::optional<int64_t> stride = 1;
  for (int position = 0; position < buffer->rank(); ++position) {
    const int d = llvm::dimension_at(buffer, position);
    if (is_varying(indices[d])) return std::nullopt;
    total = sum(total, product(step(indices[d]), stride));
    stride = buffer->op == Op::Resizable ? std::nullopt : product(stride, ir::constant_int(buffer->args[d]));
  }
  const auto uniform = [&](const ir::Node* index) { return is_uniform(index); };
  return total == 0 && !std::ranges::all_of(access->indices(), uniform) ? std::nullopt : total;
}

bool Variation::is_contiguous(const ir::Node* access) const {
  return is_uniform(access->buffer()) && std::abs(memory_step(access).value_or(0)) == 1;
}

bool Variation::is_local(const ir::Node* buffer) const {
  return buffer->op == Op::Alloc && (!body_->owner || ir::is_within(buffer, body_->owner));
}

bool Variation::diverges(const ir::Node* construct) const {
  return !std::ranges::all_of(construct->args, [&](const ir::Node* arg) { return is_uniform(arg); });
}

bool Variation::is_partial(const ir::Node* access) const {
  for (const ir::Block* block = access->parent; block != access->buffer()->parent; block = block->owner->parent) {
    if (diverges(block->owner)) return true;
  }
  return false;
}

}  // namespace stanchion::codegen::cpu
