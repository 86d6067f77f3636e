// Finishes a map's reductions: adds segments of its scratch memory to their targets, in a fixed order.
#pragma once

#include "codegen/gpu/writer.hpp"

namespace stanchion::codegen::gpu {

struct Segment {
  Place target;
  int64_t begin = 0;
  int64_t end = 0;
};

// The segments of each kernel. Long ones are cut up, and their pieces summed in a later round; no two segments of a
// round have the same target.
using Rounds = std::vector<std::vector<Segment>>;
Rounds plan_rounds(const Context& context, std::vector<Segment> segments, Scratch& scratch);

void add_sum_kernels(Context& context, const Rounds& rounds, const Scratch& scratch);

}  // namespace stanchion::codegen::gpu
