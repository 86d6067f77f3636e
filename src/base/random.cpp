#include "base/random.hpp"

#include <cmath>

namespace stanchion {
namespace {

// Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011).
std::array<uint64_t, 2> philox(uint64_t key, uint64_t counter_low, uint64_t counter_high) {
  const auto low = [](uint64_t word) { return static_cast<uint32_t>(word); };
  const auto high = [](uint64_t word) { return static_cast<uint32_t>(word >> 32); };
  uint32_t k0 = low(key), k1 = high(key);
  uint32_t c0 = low(counter_low), c1 = high(counter_low), c2 = low(counter_high), c3 = high(counter_high);
#pragma GCC unroll 10
  for (int round = 0; round < 10; ++round) {
    const uint64_t first = uint64_t{0xD2511F53} * c0;
    const uint64_t second = uint64_t{0xCD9E8D57} * c2;
    c0 = high(second) ^ c1 ^ k0;
    c1 = low(second);
    c2 = high(first) ^ c3 ^ k1;
    c3 = low(first);
    k0 += 0x9E3779B9;
    k1 += 0xBB67AE85;
  }
  return {uint64_t{c1} << 32 | c0, uint64_t{c3} << 32 | c2};
}

// The midpoints of 2^52 equal cells: exact in a double, so never 0 or 1.
double open_unit(uint64_t word) { return (static_cast<double>(word >> 12) + 0.5) * 0x1p-52; }

double bell(double x) { return std::exp(-0.5 * x * x); }

// Marsaglia and Tsang's 256 layers of equal area under half a bell curve. Layer i is edge[i] wide, and lies wholly
// under the curve as far as edge[i + 1]. Layer 0 includes the tail.
struct Ziggurat {
  static constexpr int kLayers = 256;
  static constexpr double kTail = 3.6541528853610088;
  std::array<double, kLayers + 1> edge{};
  std::array<double, kLayers + 1> height{};

  Ziggurat() {
    const double area = kTail * bell(kTail) + std::sqrt(std::acos(0.0)) * std::erfc(kTail / std::sqrt(2.0));
    edge[0] = area / bell(kTail);
    edge[1] = kTail;
    for (int i = 2; i < kLayers; ++i) edge[i] = std::sqrt(-2 * std::log(area / edge[i - 1] + bell(edge[i - 1])));
    for (int i = 0; i <= kLayers; ++i) height[i] = bell(edge[i]);
  }
};

}  // namespace

uint64_t Random::bits() {
  if (position_ % 2 == 0) block_ = philox(seed_, position_ / 2, stream_);
  return block_[position_++ % 2];
}

double Random::uniform() { return open_unit(bits()); }

double Random::normal() {
  static const Ziggurat table;
  for (;;) {
    // The layer, the sign and the position take separate bits of one word.
    const uint64_t word = bits();
    const size_t layer = word % Ziggurat::kLayers;
    const double sign = 1 - 2 * static_cast<double>(word >> 8 & 1);
    const double x = open_unit(word) * table.edge[layer];
    if (x < table.edge[layer + 1]) return sign * x;
    if (layer == 0) {
      for (;;) {
        const double beyond = -std::log(uniform()) / Ziggurat::kTail;
        if (-2 * std::log(uniform()) > beyond * beyond) return sign * (Ziggurat::kTail + beyond);
      }
    }
    if (std::lerp(table.height[layer], table.height[layer + 1], uniform()) < bell(x)) return sign * x;
  }
}

}  // namespace stanchion
