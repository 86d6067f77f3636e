// A long parallel loop, cut into blocks that any thread may run. The blocks do not depend on the number of threads, so
// neither do the results.
#pragma once

#include <optional>
#include <unordered_map>

#include "codegen/cpu/vector_loop.hpp"

namespace stanchion::codegen::cpu {

struct SplitLoop {
  int blocks;
  int granule;  // Each block but the last has a multiple of this many iterations.

  // Each block adds into its own copy of such a buffer. The copies are then added to it in order.
  struct Partial {
    const ir::Node* buffer;
    int64_t offset;  // In bytes, within a block's copies.
  };
  std::vector<Partial> partials;
  int64_t bytes_per_block = 0;
};

// Empty if the loop cannot be split, or if one thread would lose too much by it. `cost` is the schedule's.
std::optional<SplitLoop> plan_split(const ir::Node* loop, double cost,
                                    const std::unordered_map<const ir::Node*, VectorLoop>& vector_loops);

}  // namespace stanchion::codegen::cpu
