#include "ir/keyed_random.hpp"

#include <bit>
#include <numbers>

namespace stanchion::ir {
namespace {

constexpr int64_t kLowHalf = 0xFFFFFFFF;
constexpr int kSeriesTerms = 11;  // Both series below are then exact to rounding.

Node* shifted_right(Builder& b, Node* word, int64_t bits) { return b.op(Op::Shr, {word, b.integer(bits)}); }
Node* low_half(Builder& b, Node* word) { return b.op(Op::And, {word, b.integer(kLowHalf)}); }
Node* joined(Builder& b, Node* low, Node* high) { return b.op(Op::Or, {b.op(Op::Shl, {high, b.integer(32)}), low}); }

std::array<Node*, 2> philox(Builder& b, const RandomPlace& place) {
  auto [c0, c1, c2, c3] = place.counter;
  const auto mix = [&](Node* product, Node* word, Node* key) {
    return b.op(Op::Xor, {b.op(Op::Xor, {shifted_right(b, product, 32), word}), low_half(b, key)});
  };
  for (int64_t round = 0; round < 10; ++round) {
    Node* first = b.mul(c0, b.integer(0xD2511F53));
    Node* second = b.mul(c2, b.integer(0xCD9E8D57));
    c0 = mix(second, c1, b.add(place.key, round * 0x9E3779B9));
    c1 = low_half(b, second);
    c2 = mix(first, c3, b.add(shifted_right(b, place.key, 32), round * 0xBB67AE85));
    c3 = low_half(b, first);
  }
  return {joined(b, c0, c1), joined(b, c2, c3)};
}

Node* open_unit(Builder& b, Node* word) {
  return b.mul(b.add(b.op(Op::ToReal, {shifted_right(b, word, 12)}), b.real(0.5)), b.real(0x1p-52));
}

// x times a polynomial in its square, which starts with 1. `ratio` gives coefficient k over coefficient k - 1.
Node* odd_series(Builder& b, Node* x, double (*ratio)(double k)) {
  std::array<double, kSeriesTerms> coefficients{1};
  for (int k = 1; k < kSeriesTerms; ++k) coefficients[k] = coefficients[k - 1] * ratio(k);
  Node* square = b.mul(x, x);
  Node* sum = b.real(coefficients.back());
  for (int k = kSeriesTerms - 2; k >= 0; --k) sum = b.op(Op::Fma, {sum, square, b.real(coefficients[k])});
  return b.mul(x, sum);
}

// The library's functions exist only in programs that call them, so these two serve the arguments that occur here.
Node* log_of_unit(Builder& b, Node* unit) {
  const int64_t offset = std::bit_cast<int64_t>(1.0) - std::bit_cast<int64_t>(std::numbers::sqrt2 / 2);
  Node* bits = b.op(Op::ToBits, {unit});
  Node* exponent = b.add(shifted_right(b, b.add(bits, offset), 52), -1023);
  Node* near_one = b.op(Op::FromBits, {b.sub(bits, b.op(Op::Shl, {exponent, b.integer(52)}))});
  Node* tanh = b.op(Op::Div, {b.sub(near_one, b.real(1)), b.add(near_one, b.real(1))});
  Node* half = odd_series(b, tanh, [](double k) { return (2 * k - 1) / (2 * k + 1); });
  return b.op(Op::Fma, {b.op(Op::ToReal, {exponent}), b.real(std::numbers::ln2), b.add(half, half)});
}

Node* sine_of_acute(Builder& b, Node* angle) {
  return odd_series(b, angle, [](double k) { return -1 / (2 * k * (2 * k + 1)); });
}

}  // namespace

Node* random_bits(Builder& b, const RandomPlace& place) { return philox(b, place)[0]; }

Node* random_uniform(Builder& b, const RandomPlace& place) { return open_unit(b, random_bits(b, place)); }

// After Box and Muller, which has no branch. The sign takes a bit that the angle does not use.
Node* random_normal(Builder& b, const RandomPlace& place) {
  const auto [first, second] = philox(b, place);
  Node* radius = b.op(Op::Sqrt, {b.mul(log_of_unit(b, open_unit(b, first)), b.real(-2))});
  Node* size = b.mul(radius, sine_of_acute(b, b.mul(open_unit(b, second), b.real(std::numbers::pi / 2))));
  Node* positive = b.op(Op::Eq, {b.op(Op::And, {second, b.integer(1)}), b.integer(0)});
  return b.select(positive, size, b.op(Op::Neg, {size}));
}

std::array<double, 2> split_key(uint64_t key) {
  return {static_cast<double>(key & kLowHalf), static_cast<double>(key >> 32)};
}

Node* join_key(Builder& b, Node* low, Node* high) {
  Node* low_bits = b.op(Op::ToInt, {low});
  return joined(b, low_bits, b.op(Op::ToInt, {high}));
}

}  // namespace stanchion::ir
