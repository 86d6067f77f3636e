// An Accumulate whose indices follow from the data alone. Each of its runs is a slot, and the slots are sorted by
// their target once, so that the additions become sums over segments.
#pragma once

#include "codegen/gpu/shapes.hpp"

namespace stanchion::codegen::gpu {

// Whether the value follows from constants, Data and the indices of loops.
bool is_static(const Node* value);

// The product of the loops' bounds, if they have them.
std::optional<int64_t> slot_count(std::span<Node* const> loops);

struct SortedSlots {
  // By slot, with the first loop running fastest. Slots with an index out of range come after all the others.
  std::vector<int32_t> positions;
  // Element e of the buffer takes the positions from starts[e] up to starts[e + 1].
  std::vector<int32_t> starts;
};

// The site's indices are static, and use no other loops than these.
SortedSlots sort_slots(const ir::Module& module, const Node* site, std::span<Node* const> loops);

}  // namespace stanchion::codegen::gpu
