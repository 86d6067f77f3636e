// The sampler's loops over coordinates, on a device that keeps the vectors.
#pragma once

#include <unordered_map>

#include "base/random.hpp"
#include "device/phase_space.hpp"
#include "inference/kernels.hpp"

namespace stanchion::inference {

// Each vector of the host stands for one on the device, and has its values only after a fetch.
class DeviceVectors {
 public:
  // The space has `capacity` vectors of `size` coordinates.
  DeviceVectors(device::PhaseSpace& space, size_t size, int capacity)
      : space_(space), size_(size), capacity_(capacity) {}

  void send(const Block* vector);
  void fetch(Block* vector);
  // Returns the kinetic energy.
  double draw_momentum(const PhasePoint& point, double deviation, Random& random);

  // The next batch takes this step, and makes the joins that are added meanwhile.
  void plan_leapfrog(const PhasePoint& from, const PhasePoint& to, const Block* scale, double step);
  void plan_join(const Segment& earlier, const Segment& later, const Block* momentum_sum);
  device::PhaseSpace* planned() const { return has_plan_ ? &space_ : nullptr; }

  // After that batch.
  double kinetic_energy() const { return space_.outcome.kinetic_energy; }
  bool next_join_turns() { return (space_.outcome.turns >> joins_seen_++ & 1) != 0; }

 private:
  int number(const Block* vector);
  device::PhaseSpace::Point numbers(const PhasePoint& point);
  device::PhaseSpace::Segment numbers(const Segment& segment);

  device::PhaseSpace& space_;
  size_t size_;
  int capacity_;
  std::unordered_map<const Block*, int> numbers_;
  bool has_plan_ = false;
  int joins_seen_ = 0;
};

}  // namespace stanchion::inference
