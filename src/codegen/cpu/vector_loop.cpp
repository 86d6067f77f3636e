#include "codegen/cpu/vector_loop.hpp"

#include <algorithm>

#include "codegen/cpu/abi.hpp"
#include "codegen/llvm/emitter.hpp"
#include "codegen/llvm/facts.hpp"
#include "ir/analysis.hpp"

namespace stanchion::codegen::cpu {
namespace {

using ir::Op;

bool contains(const ir::Node* loop, bool (*wanted)(const ir::Node*)) {
  bool found = false;
  llvm::walk_executed(*loop->blocks[0], [&](const ir::Node* node) { found = found || wanted(node); });
  return found;
}

// Whether running an iteration twice leaves the buffer as running it once does.
bool is_repeatable(const ir::BufferUse& use, const ir::Node* loop) {
  if (use.read + use.stored + use.accumulated == 1) return true;
  if (use.whole) return false;
  const ir::Node* first = use.accesses.front();
  const auto same_element = [&](const ir::Node* access) {
    return std::ranges::equal(access->indices(), first->indices());
  };
  return first->op == Op::Store && first->parent->owner == loop && std::ranges::all_of(use.accesses, same_element);
}

}  // namespace

VectorLoop::VectorLoop(const ir::Node* loop, int width, const InstructionSet& instructions)
    : loop(loop), width(width), variation(loop) {
  classify_buffers();
  // An inner loop over the columns of a large matrix reads more streams than the processor's prefetcher follows.
  constexpr int64_t kCachedBytes = 1 << 20;

  llvm::walk_executed(*loop->blocks[0], [&](const ir::Node* node) {
    if (node->op == Op::Accumulate) plan_sum(node, instructions);
    if (node->op != Op::Load || node->parent->owner == loop || node->parent->owner->op != Op::For) return;
    const ir::Node* buffer = node->buffer();
    if (ir::static_size(buffer).value_or(0) > kCachedBytes / llvm::element_bytes(buffer) && buffer->rank() > 1 &&
        variation.memory_step(node) == 1) {
      streams[buffer].push_back(node);
    }
  });
}

bool VectorLoop::is_streamed(const ir::Node* load) const {
  const auto found = streams.find(load->buffer());
  return found != streams.end() && std::ranges::find(found->second, load) != found->second.end();
}

void VectorLoop::classify_buffers() {
  overlaps = llvm::extent_of(loop->args[0]).least >= width;
  for (const ir::BufferUse& use : ir::effects_of(const_cast<ir::Node*>(loop)).buffers) {
    if (!use.read && !use.stored) only_accumulated.insert(use.buffer);
    overlaps = overlaps && is_repeatable(use, loop);
  }
}

void VectorLoop::plan_sum(const ir::Node* accumulate, const InstructionSet& instructions) {
  constexpr int64_t kLargestBytes = 32 << 10;
  const ir::Node* buffer = accumulate->buffer();
  const bool lanes_may_meet = variation.memory_step(accumulate).value_or(0) == 0;
  if (!lanes_may_meet || !only_accumulated.contains(buffer) || (buffer->rank() > 0 && !ir::static_size(buffer))) return;

  PrivateSum sum{buffer, {}, 1, width};
  for (int d = 0; d < buffer->rank(); ++d) {
    const ir::Node* index = accumulate->indices()[d];
    const bool spanned = ir::is_within(index, loop);
    sum.fixed.push_back(spanned ? nullptr : index);
    if (spanned) sum.size *= *ir::constant_int(buffer->args[d]);
  }
  const auto same = [&](const PrivateSum& other) { return other.buffer == buffer && other.fixed == sum.fixed; };
  const auto position = std::ranges::find_if(sums, same) - sums.begin();
  if (position == std::ssize(sums)) {
    if (sum.size != 1) {
      if (sum.size > kLongestAtFullWidth || variation.memory_step(accumulate) != 0) {
        sum.width = std::min(width, instructions.width);
      }
      // Each element costs as much to clear and to total as one Accumulate saves.
      double runs = expected_trips(loop) / sum.width;
      for (const ir::Node* outer = accumulate->parent->owner; outer != loop; outer = outer->parent->owner) {
        if (outer->op == Op::For) runs *= expected_trips(outer);
      }
      if (sum.size <= 0 || sum.size > kLargestBytes / (8 * sum.width) || sum.size > runs) return;
    }
    sums.push_back(sum);
  }
  sum_of[accumulate] = position;
}

bool is_self_contained(const ir::Node* loop) {
  return loop->parallel && !contains(loop, [](const ir::Node* node) {
           return node->op == Op::Routine || node->op == Op::Print || node->op == Op::Random ||
                  node->op == Op::Resize || is_growing(node);
         });
}

bool can_vectorize(const ir::Node* loop) {
  static constexpr int64_t kLargestLocal = 1 << 16;  // Every lane has its own copy.
  return llvm::extent_of(loop->args[0]).most > 1 && is_self_contained(loop) &&
         !contains(loop,
                   [](const ir::Node* node) { return node->op == Op::Alloc && planned_size(node) > kLargestLocal; });
}

double expected_trips(const ir::Node* loop) {
  constexpr double kUnknown = 16;
  const llvm::Extent extent = llvm::extent_of(loop->args[0]);
  const double middle = 0.5 * extent.least + 0.5 * extent.most;
  const bool is_guess = loop->args.size() > 1 || (extent.least != extent.most && extent.most >= INT32_MAX);
  return is_guess ? std::min(middle, kUnknown) : middle;
}

bool is_small_table(const ir::Node* buffer, const InstructionSet& instructions) {
  constexpr int64_t kLargest = 64;
  const int64_t size = ir::static_size(buffer).value_or(0);
  return instructions.is_avx512() && buffer->type == ir::Type::Real && size > 0 && size <= kLargest;
}

}  // namespace stanchion::codegen::cpu
