#include "inference/improper.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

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
  int blurred = 0;
  for (size_t i = 0; iteration == warmup_ && i < transition.point.size(); ++i) {
    const double spread = std::sqrt(points_.variance(i));
    const double pull = spread * std::sqrt(gradients_.variance(i));
    const bool far = spread > kWide || std::abs(points_.mean[i]) > kFar;
    // A ridge may be long and yet end, unless the chain has gone so far that rounding blurs its width.
    const double reach = std::max(spread, std::abs(points_.mean[i])) * std::sqrt(gradients_.variance(i));
    if (far && (pull < kLeastPull || (pull > kWide && reach > kEndlessRidge))) fail(i);
    if (reach > kFar && ++blurred == 2) fail(i);  // Rounding has brought it to a halt on a ridge.
  }
}

std::optional<RidgeLead> RunawayWatch::ridge_lead(std::span<const double> point, const Metric& metric) const {
  // A metric that knows about correlations carries a chain much further along a ridge.
  const double suspect_pull = metric.form == Metric::Form::kDiagonal ? 3 : 100;
  if (points_.count < 2) return std::nullopt;
  RidgeLead lead{{point.begin(), point.end()}};
  lead.heading = difference(lead.position, points_.mean);
  bool suspect = false;
  for (size_t i = 0; i < point.size(); ++i) {
    const double spread = std::sqrt(points_.variance(i));
    const double pull = spread * std::sqrt(gradients_.variance(i));
    if (spread == 0) return std::nullopt;
    suspect |= pull > suspect_pull;
    lead.widths.push_back(spread / std::max(pull, 1.0));
  }
  return suspect ? std::optional(std::move(lead)) : std::nullopt;
}

void RunawayWatch::transfer(Archive& archive) {
  points_.transfer(archive);
  gradients_.transfer(archive);
}

}  // namespace stanchion::inference
