// Nocedal and Wright, Numerical Optimization, algorithms 3.5 and 3.6, as one loop.
#include "inference/line_search.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace stanchion::inference {
namespace {

constexpr double kLeastRise = 1e-4;  // Both as shares of the slope at the start.
constexpr double kMostSlope = 0.9;
constexpr double kGrowth = 10;
constexpr double kMargin = 0.1;  // Keeps a trial off the ends of the bracket.
constexpr int kMostTrials = 60;

struct Trial {
  double step;
  double value;
  double slope;
};

// The top of the cubic through both ends. Without one, as when `far` was rejected, a point close to `best`.
double interpolate(const Trial& best, const Trial& far) {
  const double width = far.step - best.step;
  const double near_slope = best.slope * width;
  const double far_slope = far.slope * width;
  const double bend = near_slope + far_slope - 3 * (far.value - best.value);
  const double root = std::sqrt(bend * bend - near_slope * far_slope);
  const double share = 1 - (root - far_slope + bend) / (near_slope - far_slope + 2 * root);
  return best.step + width * (std::isfinite(share) ? std::clamp(share, kMargin, 1 - kMargin) : kMargin);
}

}  // namespace

std::optional<Point> search_line(const Density& density, const Point& start, const Vector& direction, double step) {
  const double slope = dot(start.gradient, direction);
  if (!(slope > 0)) return std::nullopt;
  std::optional<Point> found;
  Trial best{0, start.log_density, slope};
  std::optional<Trial> far;
  for (int count = 0; count < kMostTrials && step != best.step; ++count) {
    Vector position = start.position;
    add_scaled(position, step, direction);
    Point point = evaluate(density, std::move(position));
    const Trial trial{step, point.is_finite() ? point.log_density : NAN, dot(point.gradient, direction)};
    if (trial.value >= start.log_density + kLeastRise * step * slope && trial.value > best.value) {
      found = std::move(point);
      if (std::abs(trial.slope) <= kMostSlope * slope) break;
      if (trial.slope * (step - best.step) < 0) far = best;
      best = trial;
    } else {
      far = trial;
    }
    step = far ? interpolate(best, *far) : step * kGrowth;
  }
  return found;
}

}  // namespace stanchion::inference
