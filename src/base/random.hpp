// Counter-based random streams.
#pragma once

#include <array>
#include <cstdint>

namespace stanchion {

// Philox4x32-10. Each (seed, stream) pair is an independent sequence, and a copy repeats its original.
class Random {
 public:
  Random(uint64_t seed, uint64_t stream) : seed_(seed), stream_(stream) {}

  uint64_t bits();
  double uniform();  // In (0, 1).
  double normal();

 private:
  uint64_t seed_;
  uint64_t stream_;
  uint64_t position_ = 0;
  std::array<uint64_t, 2> block_{};
};

}  // namespace stanchion
