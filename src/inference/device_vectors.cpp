#include "inference/device_vectors.hpp"

#include "base/error.hpp"

namespace stanchion::inference {

int DeviceVectors::number(const Block* vector) {
  const int found = numbers_.try_emplace(vector, numbers_.size()).first->second;
  if (found >= capacity_) throw InternalError("the sampler has more vectors than the device keeps");
  return found;
}

device::PhaseSpace::Point DeviceVectors::numbers(const PhasePoint& point) {
  return {number(point.position), number(point.momentum), number(point.gradient)};
}

device::PhaseSpace::Segment DeviceVectors::numbers(const Segment& segment) {
  return {number(segment.first->momentum), number(segment.last->momentum), number(segment.momentum_sum)};
}

void DeviceVectors::send(const Block* vector) { space_.write(number(vector), {coordinates(vector), size_}); }

void DeviceVectors::fetch(Block* vector) { space_.read(number(vector), {coordinates(vector), size_}); }

double DeviceVectors::draw_momentum(const PhasePoint& point, double deviation, Random& random) {
  return space_.draw_momentum(number(point.momentum), random.bits(), deviation);
}

void DeviceVectors::plan_leapfrog(const PhasePoint& from, const PhasePoint& to, const Block* scale, double step) {
  space_.step.from = numbers(from);
  space_.step.to = numbers(to);
  space_.step.scale = number(scale);
  space_.step.size = step;
  space_.step.joins.clear();
  has_plan_ = true;
  joins_seen_ = 0;
}

void DeviceVectors::plan_join(const Segment& earlier, const Segment& later, const Block* momentum_sum) {
  space_.step.joins.push_back({numbers(earlier), numbers(later), number(momentum_sum)});
}

}  // namespace stanchion::inference
