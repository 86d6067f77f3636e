#include "inference/ridge.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "inference/improper.hpp"

namespace stanchion::inference {
namespace {

constexpr double kStride = 3;
constexpr double kLevel = 0.5;       // The change in log density that still counts as none.
constexpr double kRounding = 2e-13;  // More for each width of the distance.
constexpr int kMostCorrections = 200;
constexpr size_t kMostKeptValues = size_t{1} << 24;
constexpr double kLeastRemainder = 1e-4;

// Returns the length that it had.
double normalize(Vector& x) {
  const double length = std::sqrt(dot(x, x));
  for (double& element : x) element /= length;
  return length;
}

// Every gradient is perpendicular to a level line. So where a guess at its direction has led off the ridge, the change
// in the gradient shows a part of the guess that is wrong. Directions are measured in widths.
class Walker {
 public:
  Walker(const Density& density, const RidgeLead& lead)
      : density_(density), widths_(lead.widths), start_(evaluate(density, lead.position)), direction_(lead.heading) {
    for (size_t i = 0; i < widths_.size(); ++i) direction_[i] /= widths_[i];
    normalize(direction_);
  }

  // Corrects the direction until the density at this distance is the start's. False if that fails.
  bool reach(double distance) {
    std::vector<Vector> errors;
    for (int correction = 0; correction < kMostCorrections; ++correction) {
      Vector position = start_.position;
      for (size_t i = 0; i < position.size(); ++i) position[i] += distance * widths_[i] * direction_[i];
      const Point end = evaluate(density_, std::move(position));
      if (!end.is_finite()) return false;
      if (std::abs(end.log_density - start_.log_density) <= kLevel + kRounding * distance) return true;
      Vector error = difference(end.gradient, start_.gradient);
      for (size_t i = 0; i < error.size(); ++i) error[i] *= widths_[i];
      normalize(error);
      Vector fresh = error;
      for (const Vector& earlier : errors) add_scaled(fresh, -dot(earlier, fresh), earlier);
      if (normalize(fresh) > kLeastRemainder && errors.size() * fresh.size() < kMostKeptValues) {
        error = std::move(fresh);
      } else {
        errors.clear();
      }
      add_scaled(direction_, -dot(error, direction_), error);
      if (!((remainder_ *= normalize(direction_)) > kLeastRemainder)) return false;
      errors.push_back(std::move(error));
    }
    return false;
  }

  // Those that move most, counted from 1.
  std::string coordinates() const {
    constexpr size_t kMostNamed = 8;
    const double largest = std::abs(std::ranges::max(direction_, {}, [](double x) { return std::abs(x); }));
    std::string text;
    for (size_t i = 0, named = 0; i < direction_.size() && named <= kMostNamed; ++i) {
      if (std::abs(direction_[i]) < 1e-3 * largest) continue;
      text += (text.empty() ? "" : ", ") + (named++ == kMostNamed ? "..." : std::to_string(i + 1));
    }
    return text;
  }

 private:
  const Density& density_;
  const Vector& widths_;
  Point start_;
  Vector direction_;
  double remainder_ = 1;  // Of the first guess.
};

}  // namespace

void follow_ridge(const Density& density, const RidgeLead& lead) {
  Walker walker(density, lead);
  for (double distance = 1; distance < kStride * kEndlessRidge; distance *= kStride) {
    if (!walker.reach(std::min(distance, kEndlessRidge))) return;
  }
  fail_as_improper("the density stays level along a ridge in the unconstrained coordinates " + walker.coordinates());
}

}  // namespace stanchion::inference
