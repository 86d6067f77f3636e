// The sampler's loops over coordinates.
//
// Momenta are whitened: they are standard normal, and a position moves by `scale * momentum`, where `scale` is the
// square root of the inverse metric. The metric then drops out of the energy and of the U-turn criterion.
#pragma once

#include <cstddef>

namespace stanchion::inference {

// Vectors are padded with zeros to whole blocks. Sums keep one order on every processor.
struct alignas(32) Block {
  static constexpr size_t kSize = 4;
  double values[kSize];
};

constexpr size_t blocks_for(size_t size) { return (size + Block::kSize - 1) / Block::kSize; }
inline double* coordinates(Block* blocks) { return reinterpret_cast<double*>(blocks); }
inline const double* coordinates(const Block* blocks) { return reinterpret_cast<const double*>(blocks); }

struct PhasePoint {
  Block* position = nullptr;
  Block* momentum = nullptr;
  Block* gradient = nullptr;
  double log_density = 0;
  double energy = 0;
  int holders = 0;
};

// Consecutive points of a trajectory, in the order in which it grows.
struct Segment {
  PhasePoint* first = nullptr;
  PhasePoint* last = nullptr;
  const Block* momentum_sum = nullptr;
};

// The part of a leapfrog step before the new gradient.
void begin_leapfrog(const PhasePoint& from, PhasePoint& to, const Block* scale, double step, size_t blocks);

// The part after it. Returns the kinetic energy.
double end_leapfrog(PhasePoint& point, const Block* scale, double step, size_t blocks);

// Whether two adjacent segments make a U-turn, either together or one of them with the nearest point of the other.
// Writes the sum of all their momenta, which may replace that of either.
bool joins_in_u_turn(const Segment& earlier, const Segment& later, Block* momentum_sum, size_t blocks);

// Any length and alignment.
double dot(const double* left, const double* right, size_t size);

}  // namespace stanchion::inference
