#include "passes/row_roles.hpp"

#include <algorithm>
#include <cmath>

namespace stanchion::passes {
namespace {

// Whether the node is linear in the operands that pass the test, the others being held fixed.
bool is_linear_in(const Node* node, const std::function<bool(const Node*)>& test) {
  if (node->type != ir::Type::Real) return false;
  switch (node->op) {
    case Op::Add:
    case Op::Sub:
    case Op::Neg: return std::ranges::any_of(node->args, test);
    case Op::Mul: return test(node->args[0]) != test(node->args[1]);
    case Op::Div: return test(node->args[0]) && !test(node->args[1]);
    default: return false;
  }
}

bool is_square(const Node* node) { return node->op == Op::Mul && node->args[0] == node->args[1]; }

}  // namespace

RowRoles::RowRoles(Node* loop, const Node* target, const std::vector<DataValue>& facts) : loop_(loop), facts_(facts) {
  const Block* body = loop->blocks[0];
  ir::walk(loop, [&](Node* node) {
    for (const Node* arg : node->args) {
      if (!arg->is_buffer()) continue;
      if (writes(node, arg)) {
        writers_[arg].push_back(node);
      } else {
        ++loads_[arg];
      }
    }
  });
  for (Node* write : writers_[target]) {
    if (write->parent != body || !has_terms(write->value())) continue;
    linear.insert(write);
    mark_linear(write->value());
  }
  for (Node* write : writers_[target]) {
    if (!linear.contains(write)) mark_plain(write);
  }
  ir::walk(loop, [&](Node* node) {
    if (node->op == Op::Routine || (node->op == Op::Check && !only_tests_finiteness(node))) mark_plain(node);
  });
}

bool RowRoles::is_row_data(const Node* node) const {
  const DataValue& fact = facts_[node->id];
  return fact.known && !fact.loops.empty() && fact.loops.back() == loop_;
}

// A scalar of the row that is read once, after sums over loops with constant counts.
bool RowRoles::is_inner_sum(const Node* buffer) const {
  const Block* body = loop_->blocks[0];
  if (buffer->op != Op::Alloc || buffer->rank() > 0 || buffer->parent != body || !writers_.contains(buffer))
    return false;
  return loads_.at(buffer) == 1 && std::ranges::all_of(writers_.at(buffer), [&](const Node* write) {
           const Node* owner = write->parent->owner;
           const bool in_sum = owner->op == Op::For && facts_[owner->id].known && owner->parent == body;
           return write->is_access() && (write->parent == body || (in_sum && write->op == Op::Accumulate));
         });
}

bool RowRoles::has_columns(const Node* node) {
  if (is_row_data(node)) return node->type == ir::Type::Real;
  if (!ir::is_within(node, loop_)) return false;
  if (const auto found = has_columns_.find(node); found != has_columns_.end()) return found->second;
  has_columns_[node] = false;
  if (node->op != Op::Load)
    return has_columns_[node] = is_linear_in(node, [&](const Node* arg) { return has_columns(arg); });
  return has_columns_[node] =
             is_inner_sum(node->buffer()) &&
             std::ranges::any_of(writers_[node->buffer()], [&](const Node* w) { return has_columns(w->value()); });
}

bool RowRoles::has_terms(const Node* node) {
  if (is_row_data(node)) return node->type == ir::Type::Real;
  if (node->parent != loop_->blocks[0]) return false;
  if (is_square(node)) return has_columns(node->args[0]);
  if (const auto found = has_terms_.find(node); found != has_terms_.end()) return found->second;
  return has_terms_[node] = is_linear_in(node, [&](const Node* arg) { return has_terms(arg); });
}

// Such a check on an affine value is made on the root of the square instead, which is finite only if its parts are.
bool RowRoles::only_tests_finiteness(const Node* check) const {
  const Node* condition = check->args[0];
  if (check->parent != loop_->blocks[0] || check->number != static_cast<int>(ir::CheckKind::Reject)) return false;
  if (condition->op == Op::Eq) return condition->args[0] == condition->args[1] && affine.contains(condition->args[0]);
  if (condition->op != Op::Lt || condition->args[0]->op != Op::Abs) return false;
  return std::isinf(condition->args[1]->real) && affine.contains(condition->args[0]->args[0]);
}

void RowRoles::mark_linear(Node* node) {
  if (!has_terms(node)) return mark_plain(node);
  if (!linear.insert(node).second) return;
  if (is_row_data(node)) {
    terms.push_back(node);
  } else if (is_square(node)) {
    squares.insert(node);
    mark_affine(node->args[0]);
  } else {
    for (Node* arg : node->args) mark_linear(arg);
  }
}

void RowRoles::mark_affine(Node* node) {
  if (!has_columns(node)) return mark_plain(node);
  if (!affine.insert(node).second) return;
  if (is_row_data(node)) {
    columns.push_back(node);
  } else if (node->op == Op::Load) {
    affine.insert(node->buffer());
    for (Node* write : writers_[node->buffer()]) {
      affine.insert(write);
      mark_affine(write->value());
    }
  } else {
    for (Node* arg : node->args) mark_affine(arg);
  }
}

void RowRoles::mark_plain(Node* node) {
  if (!ir::is_within(node, loop_) || !plain.insert(node).second) return;
  if (is_row_data(node)) return keys.push_back(node);
  for (Node* arg : node->args) mark_plain(arg);
  if (node->parent->owner != loop_) mark_plain(node->parent->owner);
  if (node->op == Op::Reverse) ir::walk(node, [&](Node* inner) { mark_plain(inner); });
  if (!node->is_buffer()) return;
  for (Node* write : writers_[node]) mark_plain(write);
}

}  // namespace stanchion::passes
