// Where the buffers of known size live: small ones on the stack, and the others in one arena.
#pragma once

#include <unordered_map>

#include "codegen/cpu/schedule.hpp"

namespace stanchion::codegen::cpu {

struct MemoryPlan {
  // Buffers that are never alive at once share a region of the arena.
  std::vector<int64_t> region_offsets;
  // By Alloc, PrivateSum or SplitLoop. What is not here is on the stack.
  std::unordered_map<const void*, int> region_of;
  int64_t arena_bytes = 0;
};

MemoryPlan plan_memory(const ir::Function& function, const Schedule& schedule);

}  // namespace stanchion::codegen::cpu
