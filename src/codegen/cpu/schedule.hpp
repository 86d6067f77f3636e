// Which loops are vectorised or unrolled, and which calls are inlined. Longer code goes where the time is spent.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "codegen/cpu/vector_loop.hpp"

namespace stanchion::codegen::cpu {

struct Schedule {
  std::unordered_map<const ir::Node*, VectorLoop> vector_loops;
  std::unordered_set<const ir::Node*> unrolled;  // Wherever the count turns out to be a constant.
  std::unordered_set<const ir::Node*> inlined;
};

// For the function and its callees.
Schedule make_schedule(const ir::Function& function, const InstructionSet& instructions);

}  // namespace stanchion::codegen::cpu
