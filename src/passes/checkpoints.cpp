#include "passes/checkpoints.hpp"

#include <algorithm>

#include "ir/range.hpp"

namespace stanchion::passes {
namespace {

// A bound from ranges may be far above the true count.
constexpr double kMaxLooseSlots = 1 << 22;

std::vector<Node*> loops_around(const Node* node, const Block* block) {
  std::vector<Node*> loops;
  for (const Block* inner = node->parent; inner != block; inner = inner->owner->parent) {
    if (inner->owner->op == Op::For) loops.push_back(inner->owner);
  }
  return loops;
}

bool overwrites(const Node* write, const Node* load, const std::vector<int>& order) {
  if (!write->is_access()) return true;
  const Indices read = load->indices();
  const Indices written = write->indices();
  for (size_t d = 0; d < read.size(); ++d) {
    if (read[d]->range.high < written[d]->range.low || written[d]->range.high < read[d]->range.low) return false;
  }
  std::vector<Node*> loops = loops_around(load, load->buffer()->parent);
  for (auto loop = loops.rbegin(); loop != loops.rend() && ir::is_within(write, *loop); ++loop) {
    // As in x[t] = f(x[t - 1]): if the write is ahead in the loop's dimension, it only met the element earlier.
    std::optional<int64_t> lead;
    for (size_t d = 0; d < read.size(); ++d) {
      const ir::Shifted from = ir::as_shifted(read[d]);
      const ir::Shifted to = ir::as_shifted(written[d]);
      if (to.base == *loop && ir::decide_comparison(Op::Lt, read[d], written[d]) == true) return false;
      if (from.base == *loop && to.base == *loop) lead = to.offset - from.offset;
    }
    if (lead != 0) return true;
  }
  return order[write->id] > order[load->id];
}

}  // namespace

bool may_be_overwritten(const Node* load, std::span<Node* const> writes, const std::vector<int>& order) {
  return std::ranges::any_of(writes, [&](const Node* write) {
    const Node* statement = statement_of(const_cast<Node*>(load), load->buffer()->parent);
    return order[write->id] > order[statement->id] && overwrites(write, load, order);
  });
}

void Checkpoints::reserve(Node* value, const Block* block) {
  std::vector<Node*> loops = loops_around(value, block);
  std::vector<Node*> dims;
  bool exact = true;
  double bound = 1;
  for (const Node* loop : loops) {
    Node* count = loop->args[0];
    const bool known = loop->args.size() == 1 && !ir::is_within(count, statement_of(value, block));
    exact &= known;
    bound *= std::max(count->range.high, 1.0);
    dims.push_back(known ? b_.op(Op::Max, {copy_(count), b_.integer(0)})
                         : b_.integer(static_cast<int64_t>(std::clamp(count->range.high, 0.0, kMaxLooseSlots))));
  }
  if (exact || bound <= kMaxLooseSlots) {
    slots_[value] = {b_.alloc(value->type, std::move(dims), "checkpoint"), std::move(loops)};
    return;
  }
  for (size_t k = 0; k < loops.size(); ++k) {
    if (numberings_.contains(loops[k])) continue;
    Node* total = b_.alloc(ir::Type::Int);
    b_.store(total, {}, b_.integer(0));
    numberings_[loops[k]] = {total, b_.make(Op::Resizable, ir::Type::Int, {}, {.number = 1}),
                             k + 1 < loops.size() ? loops[k + 1] : nullptr};
  }
  slots_[value] = {b_.make(Op::Resizable, value->type, {}, {.number = 1, .name = "checkpoint"}), std::move(loops)};
}

Node* Checkpoints::number_of(Node* loop) {
  if (!loop) return b_.integer(0);
  const Numbering& numbering = numberings_.at(loop);
  if (!numbering.outer) return copy_(loop);
  return b_.add(b_.load(numbering.starts, std::array{number_of(numbering.outer)}), copy_(loop));
}

void Checkpoints::push(Node* stack, Node* position, Node* value) {
  b_.make(Op::Resize, ir::Type::Void, {stack, b_.add(position, 1)});
  b_.store(stack, {&position, 1}, value);
}

void Checkpoints::start_loop(Node* loop) {
  const auto found = numberings_.find(loop);
  if (found != numberings_.end())
    push(found->second.starts, number_of(found->second.outer), b_.load(found->second.total));
}

void Checkpoints::count_iteration(const Node* loop) {
  if (const auto found = numberings_.find(loop); found != numberings_.end())
    b_.accumulate(found->second.total, {}, b_.integer(1));
}

std::vector<Node*> Checkpoints::position(const Slots& slots) {
  return slots.buffer->op == Op::Alloc ? copy_(slots.loops) : std::vector{number_of(slots.loops[0])};
}

void Checkpoints::save(const Node* value, Node* copy) {
  const Slots& slots = slots_.at(value);
  const std::vector<Node*> at = position(slots);
  slots.buffer->op == Op::Alloc ? b_.store(slots.buffer, at, copy) : push(slots.buffer, at[0], copy);
}

Node* Checkpoints::restore(const Node* value) {
  const Slots& slots = slots_.at(value);
  return b_.load(slots.buffer, position(slots));
}

}  // namespace stanchion::passes
