// Splits a log density into shards, whose sum is the whole. A point is rejected if any of them rejects it.
#pragma once

#include <string>
#include <vector>

#include "passes/passes.hpp"

namespace stanchion::passes {

struct Shard {
  int index = 0;
  int count = 1;
  // For the user: what is split and what is not. They are the same for all the shards of one function.
  std::vector<std::string> notes;
};

// Leaves one shard of the function, and fills in its notes. For use before differentiation.
void keep_shard(ir::Function& function, int target_argument, Shard& shard);

// Looks up a position that a loop carries along, as in `pos += size[n]`, in a table, if it depends on data alone. The
// iterations can then start anywhere. An array that grows with it gets a fixed size.
bool tabulate_counters(ir::Function& function, const Executor& execute);

// Cuts arrays, data too, down to the elements that the function can reach.
void crop_buffers(ir::Function& function);

}  // namespace stanchion::passes
