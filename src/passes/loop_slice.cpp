#include "passes/loop_slice.hpp"

namespace stanchion::passes {
namespace {

bool is_check(const Node* node) { return node->op == Op::Check; }
bool is_fatal_check(const Node* node) {
  return is_check(node) && node->number == static_cast<int>(ir::CheckKind::Fatal);
}
bool may_fail(const Node* node) { return is_check(node) || node->op == Op::Routine; }

bool relies_on_checks(const Node* node) {
  if (node->is_access()) return !ir::in_bounds(node->buffer(), node->indices());
  return node->op == Op::Resize || (node->op == Op::Alloc && !ir::static_size(node));
}

class Slicer {
 public:
  explicit Slicer(Node* loop) : loop_(loop) {
    ir::walk(*loop->blocks[0], [&](Node* node) {
      for (const Node* arg : node->args) {
        if (writes(node, arg)) writers_[arg].push_back(node);
      }
    });
  }

  Slice run(const std::function<bool(const Node*)>& is_root) {
    keep_within(loop_, is_root);
    while (!pending_.empty()) {
      Node* node = pending_.back();
      pending_.pop_back();
      follow(node);
    }
    return std::move(slice_);
  }

 private:
  void keep(Node* node) {
    if (node != loop_ && ir::is_within(node, loop_) && slice_.insert(node).second) pending_.push_back(node);
  }

  void keep_within(Node* construct, const std::function<bool(const Node*)>& wanted) {
    ir::walk(construct, [&](Node* node) {
      if (wanted(node)) keep(node);
    });
  }

  void follow(Node* node) {
    keep(node->parent->owner);
    const bool only_writes = node->op == Op::Store || node->op == Op::Accumulate;
    for (Node* arg : node->args) {
      keep(arg);
      if (!arg->is_buffer() || (only_writes && arg->op != Op::Resizable)) continue;
      for (Node* writer : std::exchange(writers_[arg], {})) keep(writer);
    }
    if (node->op == Op::Reverse) keep_within(node, [](const Node*) { return true; });
    // A rejection may be what ends such a loop.
    if (node->op == Op::For && node->args.size() > 1) keep_within(node, may_fail);
    // Routines may pass results to each other through the host.
    if (node->op == Op::Routine && !std::exchange(has_routines_, true)) keep_within(loop_, may_fail);
    if (!guarded_ && relies_on_checks(node)) {
      guarded_ = true;
      keep_within(loop_, is_fatal_check);
    }
  }

  Node* loop_;
  std::unordered_map<const Node*, std::vector<Node*>> writers_;  // Until they are kept.
  Slice slice_;
  std::vector<Node*> pending_;
  bool has_routines_ = false;
  bool guarded_ = false;
};

}  // namespace

Slice slice_loop(Node* loop, const std::function<bool(const Node*)>& is_root) { return Slicer(loop).run(is_root); }

}  // namespace stanchion::passes
