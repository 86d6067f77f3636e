#include "codegen/gpu/widths.hpp"

#include <bit>

namespace stanchion::codegen::gpu {
namespace {

constexpr int64_t kSign = std::numeric_limits<int64_t>::min();
constexpr int kDroppedBits = 52 - 23;
constexpr int64_t kDropped = int64_t{1} << kDroppedBits;
constexpr int64_t kBiasGap = 1023 - 127;
// As the bits of a float32.
constexpr int64_t kLeastNormal = 1 << 23;
constexpr int64_t kInfinite = 0x7F800000;
constexpr int64_t kNan = 0x7FC00000;
constexpr int64_t kWideInfinite = int64_t{0x7FF} << 52;

Node* with(ir::Builder& b, Op op, Node* x, int64_t y) { return b.op(op, {x, b.integer(y)}); }

// Rounds the magnitude down, after adding `nudge` to the bits that are dropped.
Node* truncate(ir::Builder& b, Node* bits, Node* nudge) {
  Node* magnitude = with(b, Op::And, bits, ~kSign);
  Node* word = b.add(with(b, Op::Shr, b.add(magnitude, nudge), kDroppedBits), -(kBiasGap << 23));
  word = b.select(with(b, Op::Lt, word, kLeastNormal), b.integer(0), with(b, Op::Min, word, kInfinite));
  word = b.select(with(b, Op::Le, magnitude, kWideInfinite), word, b.integer(kNan));
  return b.op(Op::FromBits, {b.op(Op::Or, {with(b, Op::And, bits, kSign), with(b, Op::Shl, word, 32)})});
}

// The number with its sign and exponent alone.
Node* power_of(ir::Builder& b, Node* x) {
  return b.op(Op::FromBits, {with(b, Op::And, b.op(Op::ToBits, {x}), kSign | kInfinite << 32)});
}

Node* widen_value(ir::Builder& b, Node* x) {
  // The builder would fold a constant's ToBits as a float64's, which here is the answer.
  if (x->op == Op::Const) return b.op(Op::ToBits, {x});
  Node* bits = b.op(Op::ToBits, {x});
  Node* word = with(b, Op::Shr, with(b, Op::And, bits, ~kSign), 32);
  Node* gap = b.select(with(b, Op::Lt, word, kInfinite), b.integer(kBiasGap << 52), b.integer(2 * kBiasGap << 52));
  Node* magnitude =
      b.select(with(b, Op::Lt, word, kLeastNormal), b.integer(0), b.add(with(b, Op::Shl, word, kDroppedBits), gap));
  return b.op(Op::Or, {with(b, Op::And, bits, kSign), magnitude});
}

}  // namespace

// Knuth's two-sum.
Sum add_exactly(ir::Builder& b, Sum sum, Sum term) {
  Node* value = b.add(sum.value, term.value);
  Node* taken = b.sub(value, sum.value);
  Node* rest = b.add(b.sub(sum.value, b.sub(value, taken)), b.sub(term.value, taken));
  for (Node* other : {term.rest, sum.rest}) rest = other ? b.add(rest, other) : rest;
  return {value, rest};
}

Node* narrow(ir::Builder& b, Node* bits, Node* way) {
  if (!way) return truncate(b, bits, b.integer(kDropped / 2));
  // In an order that keeps the first few ways balanced too.
  Node* level = with(b, Op::Rem, b.add(with(b, Op::Mul, with(b, Op::Rem, way, kRoundings), 7), 8), kRoundings);
  Node* fraction = b.add(with(b, Op::Mul, level, kDropped / kRoundings), kDropped / kRoundings / 2);
  // Whole steps, which add up to zero over the ways, do the same for the coarser rounding of a sum such as n + x. An
  // exact number takes none, nor does one that would pass a power of two.
  Node* steps = with(b, Op::Div, b.add(with(b, Op::Mul, level, 2), 1 - kRoundings), 2);
  Node* from_edge = with(b, Op::And, b.add(bits, kRoundings * kDropped / 2), (int64_t{1} << 52) - 1);
  Node* stays = b.op(Op::Or, {with(b, Op::Eq, with(b, Op::And, bits, kDropped - 1), 0),
                              with(b, Op::Lt, from_edge, kRoundings * kDropped)});
  return truncate(b, bits, b.add(fraction, b.select(stays, b.integer(0), with(b, Op::Mul, steps, kDropped))));
}

Sum narrow_to_sum(ir::Builder& b, Node* bits) {
  Node* value = truncate(b, bits, b.integer(0));
  Node* dropped = b.mul(b.op(Op::ToReal, {with(b, Op::And, bits, kDropped - 1)}), b.real(0x1p-52));
  return {value, b.mul(dropped, power_of(b, value))};
}

Node* widen(ir::Builder& b, Sum sum) {
  if (!sum.rest || sum.value->op == Op::Const) return widen_value(b, sum.rest ? b.add(sum.value, sum.rest) : sum.value);
  const auto [value, rest] = add_exactly(b, {sum.value}, {sum.rest});
  Node* power = power_of(b, value);
  Node* share = b.op(Op::Div, {rest, power});
  // Below a power of two, float64's steps are half as long.
  Node* crosses = b.op(Op::And, {b.op(Op::Eq, {value, power}), b.op(Op::Lt, {share, b.real(0)})});
  Node* steps = b.op(Op::ToInt, {b.mul(share, b.select(crosses, b.real(0x1p53), b.real(0x1p52)))});
  // The share is not a number if the value is zero or infinite.
  Node* is_small = b.op(Op::Lt, {b.op(Op::Abs, {share}), b.real(1)});
  return b.add(widen_value(b, value), b.select(is_small, steps, b.integer(0)));
}

Node* int_as_float32(ir::Builder& b, Node* integer) {
  if (integer->op == Op::Const) return b.real(std::bit_cast<float>(static_cast<int32_t>(integer->number)));
  return b.op(Op::FromBits, {with(b, Op::Shl, integer, 32)});
}

Node* float32_as_int(ir::Builder& b, Node* real) {
  constexpr int64_t kWordSign = int64_t{1} << 31;
  return b.add(with(b, Op::Xor, with(b, Op::Shr, b.op(Op::ToBits, {real}), 32), kWordSign), -kWordSign);
}

}  // namespace stanchion::codegen::gpu
