// Decides which iterations of each loop one shard runs, and how much of each.
#pragma once

#include <string_view>

#include "passes/intervals.hpp"
#include "passes/loop_slice.hpp"

namespace stanchion::passes {

struct SplitLoop {
  struct Piece {
    Interval rows;
    std::optional<Slice> slice;  // Absent for the whole body, which exactly one shard runs if it adds to the target.
  };
  // In order. Absent if the count is known only at run time: the shard then runs its part of it, and nothing else.
  std::optional<std::vector<Piece>> pieces;
};

// In scalar operations, roughly.
struct Work {
  double whole = 0;
  double kept = 0;  // By this shard, counting all that is not split.
};

struct Verdict {
  Node* statement;
  Work work;
  std::string_view obstacle;  // Why the shard may have more than its share.
};

struct ShardPlan {
  // Outside these loops all shards compute the same, and only the first adds to the target and prints.
  std::unordered_map<const Node*, SplitLoop> loops;
  std::vector<Verdict> verdicts;  // For each statement that is in no loop, from the last.
};

// The function must only add to `target`, after it has cleared it. All shards split the same loops.
ShardPlan plan_shard(const ir::Function& function, const Node* target, int shard, int shards);

}  // namespace stanchion::passes
