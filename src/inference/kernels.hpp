// The sampler's loops over coordinates.
//
// Momenta are whitened: they are standard normal, and a position moves by M * momentum, where M M' is the
// inverse metric. The metric then drops out of the energy and of the U-turn criterion.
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
  Block* force = nullptr;  // M' * gradient, unless M is diagonal.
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

struct Columns {
  const Block* values = nullptr;
  size_t blocks = 0;  // In each.
  size_t count = 0;
};

// An M that is not diagonal, as Metric describes it.
struct Factor {
  const Block* scale = nullptr;
  Columns columns;
  const double* stretch = nullptr;  // Null if it is dense.
  Block* scratch = nullptr;         // Room for two vectors.
};

// The part of a leapfrog step before the new gradient.
void begin_leapfrog(const PhasePoint& from, PhasePoint& to, const Factor& factor, double step);
void begin_leapfrog(const PhasePoint& from, PhasePoint& to, const Block* scale, double step, size_t blocks);

// The part after it. Returns the kinetic energy.
double end_leapfrog(PhasePoint& point, const Factor& factor, double step);
double end_leapfrog(PhasePoint& point, const Block* scale, double step, size_t blocks);

void set_force(PhasePoint& point, const Factor& factor);

// Whether two adjacent segments make a U-turn, either together or one of them with the nearest point of the other.
// Writes the sum of all their momenta, which may replace that of either.
bool joins_in_u_turn(const Segment& earlier, const Segment& later, Block* momentum_sum, size_t blocks);

// weights = columns' * padded
void project(const Columns& columns, const double* padded, double* weights);

// padded += columns * weights
void add_combination(const Columns& columns, const double* weights, double* padded);

// Any length and alignment.
double dot(const double* left, const double* right, size_t size);

}  // namespace stanchion::inference
