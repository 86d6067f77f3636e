// One chain's vectors on a device, as a sampler with a diagonal metric sees them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace stanchion::device {

// Vectors have numbers from 0, and a point's size. Everything throws Error if the device fails.
class PhaseSpace {
 public:
  struct Point {
    int position = 0;
    int momentum = 0;
    int gradient = 0;
  };
  // The momenta at the ends of some consecutive points, and the sum of all.
  struct Segment {
    int first = 0;
    int last = 0;
    int sum = 0;
  };
  // Checks two adjacent segments for a U-turn, and adds their sums into `sum`, which may be that of either.
  struct Join {
    Segment earlier;
    Segment later;
    int sum = 0;
  };
  // A leapfrog step, and the joins that follow it in order.
  struct Step {
    Point from;
    Point to;
    int scale = 0;
    double size = 0;
    std::vector<Join> joins;
  };
  struct Outcome {
    double kinetic_energy = 0;
    uint32_t turns = 0;  // A bit for each join.
  };

  virtual ~PhaseSpace() = default;
  virtual void write(int vector, std::span<const double> values) = 0;
  virtual void read(int vector, std::span<double> values) = 0;
  // Normal numbers about 0 that depend on the key alone. Returns their kinetic energy.
  virtual double draw_momentum(int vector, uint64_t key, double deviation) = 0;

  Step step;        // That the next batch with this space takes.
  Outcome outcome;  // Of that step.
};

}  // namespace stanchion::device
