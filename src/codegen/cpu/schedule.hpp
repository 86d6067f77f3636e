// Which loops are vectorised, unrolled or split, and which calls are inlined. Longer code goes where the time is spent.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "codegen/cpu/split_loop.hpp"
#include "codegen/cpu/vector_loop.hpp"

namespace stanchion::codegen::cpu {

struct Schedule {
  std::unordered_map<const ir::Node*, VectorLoop> vector_loops;
  std::unordered_set<const ir::Node*> unrolled;  // Wherever the count turns out to be a constant.
  std::unordered_set<const ir::Node*> inlined;
  std::unordered_map<const ir::Node*, SplitLoop> split_loops;

  // Null for any other node.
  const VectorLoop* vector_loop(const ir::Node* node) const;
  const SplitLoop* split_loop(const ir::Node* node) const;
};

// For the function and its callees.
Schedule make_schedule(const ir::Function& function, const InstructionSet& instructions);

}  // namespace stanchion::codegen::cpu
