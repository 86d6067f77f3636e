// Arithmetic for a float32 kernel: sums in two parts, and conversions from and to the bits of a float64. They use
// integers alone, so the device needs no float64.
#pragma once

#include "codegen/gpu/shapes.hpp"
#include "ir/builder.hpp"

namespace stanchion::codegen::gpu {

// value + rest, where the rest is what rounding took from the value. There is no rest in float64.
struct Sum {
  Node* value = nullptr;
  Node* rest = nullptr;
};

// Loses nothing but the rounding of the rests.
Sum add_exactly(ir::Builder& b, Sum sum, Sum term);

// A number that many rows share would give them all the same rounding error. So they round it in this many ways, a
// few steps up or down, which leave almost no error on average.
inline constexpr int64_t kRoundings = 16;

// `way` is any Int that is not negative, or null for the nearest float32. Subnormal numbers become zero.
Node* narrow(ir::Builder& b, Node* bits, Node* way);
Sum narrow_to_sum(ir::Builder& b, Node* bits);
Node* widen(ir::Builder& b, Sum sum);

// An Int of 32 bits, kept in the place of a Real.
Node* int_as_float32(ir::Builder& b, Node* integer);
Node* float32_as_int(ir::Builder& b, Node* real);

}  // namespace stanchion::codegen::gpu
