#include <algorithm>
#include <unordered_set>

#include "passes/passes.hpp"
#include "passes/rewriter.hpp"

namespace stanchion::passes {
namespace {

// These keep the time linear in the length of a program: how many earlier loops a loop looks at and tries to join, and
// how long a body may grow just to share what it reads.
constexpr int kMaxLooks = 64;
constexpr int kMaxTries = 8;
constexpr size_t kMaxSharingBody = 500;

bool only_adds(const ir::BufferUse& use) { return !use.read && !use.stored; }

bool conflict(const ir::BufferUse& a, const ir::BufferUse& b) {
  return (a.written() || b.written()) && !(only_adds(a) && only_adds(b));
}

// Whether iteration i of each loop touches only its own part of the buffer, and the same part.
bool in_step(const ir::BufferUse& a, const Node* first, const ir::BufferUse& b, const Node* second) {
  if (a.whole || b.whole) return false;
  for (int d = 0; d < a.buffer->rank(); ++d) {
    const int64_t offset = ir::as_shifted(a.accesses[0]->indices()[d]).offset;
    const auto follows = [&](const ir::BufferUse& use, const Node* loop) {
      return std::ranges::all_of(use.accesses, [&](const Node* access) {
        const ir::Shifted index = ir::as_shifted(access->indices()[d]);
        return index.base == loop && index.offset == offset;
      });
    };
    if (follows(a, first) && follows(b, second)) return true;
  }
  return false;
}

// The count of a long inner map that fills a matrix together with this loop, or null. Such a nest is best left
// perfect, so that a schedule can take it as one map.
const Node* inner_extent(const Node* loop) {
  constexpr double kLong = 32;
  for (Node* inner : loop->blocks[0]->nodes) {
    if (!inner->parallel || inner->args[0]->range.low < kLong) continue;
    for (const ir::BufferUse& use : ir::effects_of(inner).buffers) {
      const bool matrix = ir::owned_dimension(use, inner) && ir::owned_dimension(use, loop);
      if (matrix && use.buffer->op == Op::Alloc) return inner->args[0];
    }
  }
  return nullptr;
}

class Fusion {
 public:
  explicit Fusion(Block& block) : nodes_(block.nodes) {}

  bool run() {
    bool changed = false;
    for (size_t later = 0; later < nodes_.size(); ++later) {
      int looks = kMaxLooks;
      int tries = kMaxTries;
      for (size_t earlier = later; nodes_[later]->parallel && looks > 0 && tries > 0 && earlier-- > 0;) {
        looks -= nodes_[earlier]->parallel ? 1 : 0;
        if (!worth_fusing(nodes_[earlier], nodes_[later])) continue;
        --tries;
        if (const auto position = fuse(earlier, later)) {
          earlier = later = *position;
          changed = true;
        }
      }
    }
    return changed;
  }

 private:
  const ir::Effects& effects(Node* node) {
    const auto found = effects_.find(node);
    return found != effects_.end() ? found->second : effects_[node] = ir::effects_of(node);
  }

  bool worth_fusing(Node* first, Node* second) {
    if (!first->parallel || first->args != second->args) return false;
    bool shares = false;
    for (const ir::BufferUse& a : effects(first).buffers) {
      const ir::BufferUse* b = effects(second).find(a.buffer);
      if (!b) continue;
      const bool stepwise = in_step(a, first, *b, second);
      if (conflict(a, *b) && !stepwise) return false;
      shares |= stepwise && (conflict(a, *b) || first->blocks[0]->nodes.size() <= kMaxSharingBody);
    }
    return shares && inner_extent(first) == inner_extent(second);
  }

  bool must_follow(Node* node, const std::vector<Node*>& statements, const std::unordered_set<const Node*>& values) {
    bool follows = false;
    ir::walk(node, [&](const Node* inner) {
      follows |= std::ranges::any_of(inner->args, [&](const Node* arg) { return values.contains(arg); });
    });
    if (follows || node->is_pure()) return follows;
    return std::ranges::any_of(statements, [&](Node* statement) {
      if (statement->is_pure()) return false;
      const ir::Effects& before = effects(statement);
      const bool guards = statement->op == Op::Check && statement->number == static_cast<int>(ir::CheckKind::Fatal);
      return guards || (before.ordered && effects(node).ordered) ||
             std::ranges::any_of(effects(node).buffers, [&](const ir::BufferUse& use) {
               const ir::BufferUse* other = before.find(use.buffer);
               return other && conflict(*other, use);
             });
    });
  }

  // What stands between the loops goes before the fused one, unless it needs the first loop. Returns its position.
  std::optional<size_t> fuse(size_t earlier, size_t later) {
    Node* first = nodes_[earlier];
    Node* second = nodes_[later];
    std::vector<Node*> before;
    std::vector<Node*> after{first};
    std::unordered_set<const Node*> late_values;
    for (size_t k = earlier + 1; k < later; ++k) {
      const bool late = must_follow(nodes_[k], after, late_values);
      (late ? after : before).push_back(nodes_[k]);
      if (late) late_values.insert(nodes_[k]);
    }
    if (must_follow(second, {after.begin() + 1, after.end()}, late_values)) return std::nullopt;
    replace_uses(second, second, first);
    for (Node* node : second->blocks[0]->nodes) first->blocks[0]->nodes.emplace_back(node)->parent = first->blocks[0];
    effects_.erase(first);
    const auto start = nodes_.begin() + static_cast<ptrdiff_t>(earlier);
    nodes_.erase(std::ranges::copy(after, std::ranges::copy(before, start).out).out);
    return earlier + before.size();
  }

  std::vector<Node*>& nodes_;
  std::unordered_map<const Node*, ir::Effects> effects_;
};

}  // namespace

bool fuse_loops(ir::Function& function) {
  bool changed = false;
  for_each_block(*function.body, [&](Block& block) { changed |= Fusion(block).run(); });
  return changed;
}

}  // namespace stanchion::passes
