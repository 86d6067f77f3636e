// What crosses the bus for each chain.
#pragma once

#include <cstdint>

namespace stanchion::codegen::gpu {

// The elements of a function's arguments 0 and 1: a point and its gradient, or a point and a draw's columns.
struct Sizes {
  Sizes(int64_t point, int64_t output) : point(point), output(output) {}
  Sizes(int64_t both) : Sizes(both, both) {}  // NOLINT(*-explicit-*)

  int64_t point;
  int64_t output;
};

}  // namespace stanchion::codegen::gpu
