#include "codegen/cpu/split_loop.hpp"

#include <algorithm>
#include <bit>

#include "codegen/cpu/abi.hpp"
#include "codegen/llvm/emitter.hpp"
#include "ir/analysis.hpp"

namespace stanchion::codegen::cpu {
namespace {

// About 10 microseconds. Handing a block to a waiting thread takes a fraction of one.
constexpr double kLeastBlockCost = 1e5;
constexpr double kBlockCost = 300;
constexpr double kPrivateElementCost = 10;
constexpr double kLargestOverhead = 0.03;

}  // namespace

std::optional<SplitLoop> plan_split(const ir::Node* loop, double cost,
                                    const std::unordered_map<const ir::Node*, VectorLoop>& vector_loops) {
  const auto count = ir::constant_int(loop->args[0]);
  if (!count || cost < 2 * kLeastBlockCost || !is_self_contained(loop)) return std::nullopt;

  SplitLoop split{.granule = 1};
  double overhead = kBlockCost;
  if (const auto lanes = vector_loops.find(loop); lanes != vector_loops.end()) {
    split.granule = lanes->second.width;
    for (const PrivateSum& sum : lanes->second.sums) overhead += kPrivateElementCost * sum.size;
  }

  for (const ir::BufferUse& use : ir::effects_of(const_cast<ir::Node*>(loop)).buffers) {
    if (!use.written()) continue;
    if (use.whole) return std::nullopt;
    // Totalling a private sum writes the whole of its part of the buffer, with other iterations' elements.
    const auto owned = ir::owned_dimension(use, loop);
    const auto trespasses = [&](const auto& entry) {
      return ir::is_within(entry.first, loop) && std::ranges::any_of(entry.second.sums, [&](const PrivateSum& sum) {
               return sum.buffer == use.buffer && !(owned && sum.fixed[*owned]);
             });
    };
    const bool only_accumulated = !use.read && !use.stored;
    if ((owned || !only_accumulated) && std::ranges::none_of(vector_loops, trespasses)) continue;

    const auto size = ir::static_size(use.buffer);
    if (!only_accumulated || !size) return std::nullopt;
    split.partials.push_back({use.buffer, split.bytes_per_block});
    split.bytes_per_block += llvm::whole_lines(*size * llvm::element_bytes(use.buffer));
    overhead += *size;
  }

  const int64_t granules = *count / split.granule;
  const double blocks = std::min(
      {double{kMostBlocks}, cost / kLeastBlockCost, kLargestOverhead * cost / overhead, static_cast<double>(granules)});
  if (blocks < 2) return std::nullopt;
  split.blocks = std::bit_floor(static_cast<unsigned>(blocks));
  return split;
}

}  // namespace stanchion::codegen::cpu
