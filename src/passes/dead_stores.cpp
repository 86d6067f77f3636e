// A backward sweep that knows, at each statement, which buffers and elements will not be read before they are
// overwritten or go out of scope.
#include <algorithm>
#include <unordered_set>

#include "passes/passes.hpp"
#include "passes/rewriter.hpp"

namespace stanchion::passes {
namespace {

// An index for each dimension, or null for all of it.
using Region = std::vector<Node*>;

bool is_everything(const Region& region) {
  return std::ranges::all_of(region, [](const Node* index) { return !index; });
}

// Regions that the node surely overwrites. It must not read the buffer.
std::vector<Region> overwritten(const Node* node, const Node* buffer);

// Joins regions that differ only in one constant index, if between them they span that dimension.
void join_constants(std::vector<Region>& regions, const Node* buffer) {
  for (size_t d = 0; d < buffer->args.size(); ++d) {
    const auto length = ir::constant_int(buffer->args[d]);
    for (size_t k = 0; length && *length <= std::ssize(regions) && k < regions.size(); ++k) {
      if (!regions[k][d] || ir::constant_int(regions[k][d]) != 0) continue;
      Region joined = regions[k];
      joined[d] = nullptr;
      std::unordered_set<const Node*> positions;
      for (Region other : regions) {
        const Node* index = std::exchange(other[d], nullptr);
        if (index && other == joined && ir::constant_int(index)) positions.insert(index);
      }
      if (std::ssize(positions) == *length) regions.push_back(joined);
    }
  }
}

std::vector<Region> overwritten(std::span<Node* const> nodes, const Node* buffer) {
  std::vector<Region> regions;
  for (const Node* node : nodes) std::ranges::move(overwritten(node, buffer), std::back_inserter(regions));
  join_constants(regions, buffer);
  return regions;
}

std::vector<Region> overwritten(const Node* node, const Node* buffer) {
  if (node->op == Op::Store && node->buffer() == buffer) return {{node->indices().begin(), node->indices().end()}};
  std::vector<Region> regions;
  if (node->op == Op::If) {
    const std::vector<Region> otherwise = overwritten(node->blocks[1]->nodes, buffer);
    regions = overwritten(node->blocks[0]->nodes, buffer);
    std::erase_if(regions,
                  [&](const Region& region) { return std::ranges::find(otherwise, region) == otherwise.end(); });
  } else if (node->op == Op::For && node->args.size() == 1) {
    for (Region& region : overwritten(node->blocks[0]->nodes, buffer)) {
      const auto own = std::ranges::find(region, node);
      if (own == region.end() || buffer->args[own - region.begin()] != node->args[0]) continue;
      *own = nullptr;
      const auto varies = [&](const Node* index) { return index && ir::is_within(index, node); };
      if (std::ranges::none_of(region, varies)) regions.push_back(std::move(region));
    }
  }
  return regions;
}

bool uses_contents(Node* statement, const Node* buffer) {
  bool used = false;
  ir::walk(statement, [&](const Node* node) {
    used |= node->op != Op::Store && std::ranges::find(node->args, buffer) != node->args.end();
  });
  return used;
}

// Whether the block overwrites all of the buffer before it looks at any of it.
bool starts_afresh(const Block& block, const Node* buffer) {
  const auto first_use = std::ranges::find_if(block.nodes, [&](Node* node) { return uses_contents(node, buffer); });
  if (std::ranges::any_of(overwritten({block.nodes.begin(), first_use}, buffer), is_everything)) return true;
  // Both sides of a branch may do so, as may a loop for each of its own elements.
  if (first_use == block.nodes.end() || (*first_use)->op != Op::If) return false;
  return std::ranges::all_of((*first_use)->blocks, [&](const Block* side) { return starts_afresh(*side, buffer); });
}

class DeadStores {
 public:
  explicit DeadStores(ir::Function& function) : function_(function) {}
  bool changed = false;

  void sweep(Block& block, std::unordered_set<const Node*> dead) {
    for (const Node* node : block.nodes) {
      if (node->op == Op::Alloc) dead.insert(node);
    }
    std::unordered_map<const Node*, std::vector<Region>> later;
    for (size_t k = block.nodes.size(); k-- > 0;) {
      Node* node = block.nodes[k];
      if (node->op == Op::Store || node->op == Op::Accumulate) {
        const Node* buffer = node->buffer();
        const auto covers = [&](const Region& region) {
          return std::ranges::equal(region, node->indices(), [](const Node* x, const Node* y) { return !x || x == y; });
        };
        if (dead.contains(buffer) || std::ranges::any_of(later[buffer], covers)) {
          block.nodes.erase(block.nodes.begin() + static_cast<ptrdiff_t>(k));
          changed = true;
        } else if (node->op == Op::Store) {
          note_overwritten(node, buffer, later, dead);
        }
      } else if (node->op == Op::Load) {
        dead.erase(node->buffer());
        std::erase_if(later[node->buffer()], [&](Region region) {
          for (size_t d = 0; d < region.size(); ++d) region[d] = region[d] ? region[d] : node->indices()[d];
          return may_overlap(region, node->indices());
        });
      } else if (!node->is_pure()) {
        if (!node->blocks.empty()) sweep_inside(node, dead);
        for (const ir::BufferUse& use : ir::effects_of(node).buffers) {
          if (use.read) {
            dead.erase(use.buffer);
            later.erase(use.buffer);
          } else if (use.stored) {
            note_overwritten(node, use.buffer, later, dead);
          }
        }
      }
    }
  }

 private:
  static void note_overwritten(const Node* node, const Node* buffer,
                               std::unordered_map<const Node*, std::vector<Region>>& later,
                               std::unordered_set<const Node*>& dead) {
    constexpr size_t kMaxRegions = 80;
    std::vector<Region>& regions = later[buffer];
    if (buffer->op == Op::Resizable || buffer->op == Op::Adjoint || regions.size() > kMaxRegions) return;
    std::ranges::move(overwritten(node, buffer), std::back_inserter(regions));
    std::vector<Region> joined = regions;
    join_constants(joined, buffer);
    if (std::ranges::any_of(joined, is_everything)) dead.insert(buffer);
  }

  void sweep_inside(Node* construct, const std::unordered_set<const Node*>& dead) {
    std::unordered_set<const Node*> dead_inside;
    for (const ir::BufferUse& use : ir::effects_of(construct).buffers) {
      if (!dead.contains(use.buffer) || !use.written() || construct->op == Op::Reverse) continue;
      if (construct->op == Op::If || !use.read || ir::owned_dimension(use, construct)) {
        dead_inside.insert(use.buffer);
      } else if (use.buffer->op == Op::Alloc && use.buffer != construct->args.back() &&
                 starts_afresh(*construct->blocks[0], use.buffer)) {
        privatize(construct, use.buffer);
      }
    }
    for (Block* block : construct->blocks) sweep(*block, dead_inside);
  }

  void privatize(Node* loop, const Node* buffer) {
    Node* own = function_.new_node(Op::Alloc, buffer->type);
    own->args = buffer->args;
    own->name = buffer->name;
    own->range = buffer->range;
    own->parent = loop->blocks[0];
    replace_uses(loop, buffer, own);
    own->parent->nodes.insert(own->parent->nodes.begin(), own);
    changed = true;
  }

  ir::Function& function_;
};

}  // namespace

bool remove_dead_stores(ir::Function& function) {
  DeadStores pass(function);
  pass.sweep(*function.body, {});
  return pass.changed;
}

}  // namespace stanchion::passes
