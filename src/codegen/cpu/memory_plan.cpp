#include "codegen/cpu/memory_plan.hpp"

#include <algorithm>

#include "codegen/cpu/abi.hpp"
#include "codegen/llvm/emitter.hpp"

namespace stanchion::codegen::cpu {
namespace {

// LLVM can keep a short array on the stack in registers. The stack is kept small, as routines may recurse.
constexpr int64_t kLongestOnStack = 32;
constexpr int64_t kStackBytes = 16 << 10;

// Times count the nodes in program order.
struct Lifetime {
  const void* owner;
  int64_t bytes;
  int begin = INT32_MAX;
  int end = 0;
};

class Lifetimes {
 public:
  Lifetimes(const ir::Function& function, const Schedule& schedule) : schedule_(schedule) {
    visit(*function.body, nullptr);
  }

  std::vector<Lifetime> in_arena;

 private:
  // Returns whether the array went to the arena.
  bool request(const void* owner, int64_t size, int64_t element_bytes) {
    if (size == 1) return false;
    if (size <= kLongestOnStack && stack_bytes_ + size * element_bytes <= kStackBytes) {
      stack_bytes_ += size * element_bytes;
      return false;
    }
    in_arena.push_back({owner, size * element_bytes});
    return true;
  }

  // A buffer is alive from the first to the last node of its own block that uses it, however deep inside.
  void visit(const ir::Block& block, const VectorLoop* lanes) {
    for (const ir::Node* node : block.nodes) {
      if (node->op == ir::Op::Reverse) continue;
      const int begin = ++time_;
      if (node->op == ir::Op::Alloc && !is_growing(node)) {
        const int width = lanes && lanes->variation.is_varying(node) ? lanes->width : 1;
        if (request(node, *planned_size(node), width * llvm::element_bytes(node))) planned_[node] = in_arena.size() - 1;
      }
      for (const ir::Node* arg : node->args) {
        if (const auto found = planned_.find(arg); found != planned_.end()) used_[arg->parent].push_back(found->second);
      }
      if (const SplitLoop* split = schedule_.split_loop(node)) {
        used_[&block].push_back(in_arena.size());
        in_arena.push_back({split, split->blocks * split->bytes_per_block});
      }
      const VectorLoop* own_lanes = schedule_.vector_loop(node);
      if (own_lanes) {
        for (const PrivateSum& sum : own_lanes->sums) {
          if (request(&sum, sum.size, 8 * sum.width)) used_[&block].push_back(in_arena.size() - 1);
        }
      }
      for (const ir::Block* inner : node->blocks) visit(*inner, own_lanes ? own_lanes : lanes);
      for (const size_t used : used_[&block]) {
        in_arena[used].begin = std::min(in_arena[used].begin, begin);
        in_arena[used].end = time_;
      }
      used_[&block].clear();
    }
  }

  const Schedule& schedule_;
  int time_ = 0;
  int64_t stack_bytes_ = 0;
  std::unordered_map<const ir::Node*, size_t> planned_;
  std::unordered_map<const ir::Block*, std::vector<size_t>> used_;  // By the block's present node.
};

}  // namespace

MemoryPlan plan_memory(const ir::Function& function, const Schedule& schedule) {
  std::vector<Lifetime> buffers = Lifetimes(function, schedule).in_arena;
  std::ranges::stable_sort(buffers, {}, &Lifetime::begin);

  MemoryPlan plan;
  std::vector<Lifetime> regions;
  for (const Lifetime& buffer : buffers) {
    const auto misfit = [&](const Lifetime& region) {
      return region.end < buffer.begin ? std::abs(region.bytes - buffer.bytes) : INT64_MAX;
    };
    auto region = std::ranges::min_element(regions, {}, misfit);
    if (region == regions.end() || misfit(*region) == INT64_MAX) region = regions.insert(regions.end(), buffer);
    region->bytes = std::max(region->bytes, buffer.bytes);
    region->end = buffer.end;
    plan.region_of[buffer.owner] = region - regions.begin();
  }
  for (const Lifetime& region : regions) {
    plan.region_offsets.push_back(plan.arena_bytes);
    plan.arena_bytes += llvm::whole_lines(region.bytes) + ir::kPadding;
  }
  return plan;
}

}  // namespace stanchion::codegen::cpu
