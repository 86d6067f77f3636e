#include "inference/improper.hpp"

#include <cmath>

#include "base/error.hpp"

namespace stanchion::inference {

void fail_as_improper(const std::string& symptom) {
  throw Error("the posterior appears to be improper: " + symptom +
              ". Check that every parameter has a prior or bounds");
}

// A proper density, however wide, pulls back: the spreads of a coordinate and of its gradient multiply to about 1 or
// more. The product is 0 on a plateau or a slope, and grows with the distance travelled along a level ridge.
void RunawayWatch::observe(int64_t iteration, const Transition& transition) {
  constexpr int kWatchedIterations = 50;
  constexpr double kWide = 1e8;
  constexpr double kFar = 1e15;  // Out here, rounding can bring a runaway chain to a halt.
  constexpr double kLeastPull = 1e-3;
  const auto fail = [](size_t i) {
    fail_as_improper("unconstrained coordinate " + std::to_string(i + 1) + " grew without limit during warm-up");
  };
  for (size_t i = 0; i < transition.point.size(); ++i) {
    if (std::abs(transition.point[i]) > kRunaway) fail(i);
  }
  // A short warm-up may end on its way to a distant mode.
  if (warmup_ < 2 * kWatchedIterations || iteration <= warmup_ - kWatchedIterations) return;
  points_.add(transition.point);
  gradients_.add(transition.gradient);
  for (size_t i = 0; iteration == warmup_ && i < transition.point.size(); ++i) {
    const double spread = std::sqrt(points_.variance(i));
    const double pull = spread * std::sqrt(gradients_.variance(i));
    const bool far = spread > kWide || std::abs(points_.mean[i]) > kFar;
    if (far && (pull < kLeastPull || pull > kWide)) fail(i);
  }
}

void RunawayWatch::transfer(Archive& archive) {
  points_.transfer(archive);
  gradients_.transfer(archive);
}

}  // namespace stanchion::inference
