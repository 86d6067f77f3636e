#include "inference/optimizer.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>
#include <memory>
#include <utility>

#include "base/error.hpp"
#include "inference/gaussian.hpp"
#include "inference/line_search.hpp"

namespace stanchion::inference {
namespace {

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
constexpr double kFarthest = 1e50;

// What is known of the curvature.
class Guide {
 public:
  virtual ~Guide() = default;
  virtual void learn(Secant secant) = 0;
  // The step to the top of a quadratic model. Nothing if there is no model.
  virtual std::optional<Vector> direction(const Point& point) const = 0;
};

class Lbfgs : public Guide {
 public:
  explicit Lbfgs(size_t history) : history_(history) {}

  void learn(Secant secant) override {
    if (secants_.size() == history_) secants_.pop_front();
    secants_.push_back(std::move(secant));
  }

  std::optional<Vector> direction(const Point& point) const override {
    if (secants_.empty()) return std::nullopt;
    Vector result = point.gradient;
    Vector weights(secants_.size());
    for (size_t k = secants_.size(); k-- > 0;) {
      weights[k] = dot(secants_[k].step, result) / secants_[k].product;
      add_scaled(result, -weights[k], secants_[k].fall);
    }
    const double scale = secants_.back().product / dot(secants_.back().fall, secants_.back().fall);
    for (double& x : result) x *= scale;
    for (size_t k = 0; k < secants_.size(); ++k) {
      add_scaled(result, weights[k] - dot(secants_[k].fall, result) / secants_[k].product, secants_[k].step);
    }
    return result;
  }

 private:
  size_t history_;
  std::deque<Secant> secants_;
};

class Bfgs : public Guide {
 public:
  void learn(Secant secant) override {
    const auto& [step, fall, product] = secant;
    if (inverse_.empty()) {
      inverse_.assign(step.size(), Vector(step.size()));
      const double scale = product / dot(fall, fall);
      for (size_t i = 0; i < step.size(); ++i) inverse_[i][i] = scale;
    }
    const Vector image = times(fall);
    const double stretch = 1 + dot(fall, image) / product;
    for (size_t i = 0; i < step.size(); ++i) {
      add_scaled(inverse_[i], (stretch * step[i] - image[i]) / product, step);
      add_scaled(inverse_[i], -step[i] / product, image);
    }
  }

  std::optional<Vector> direction(const Point& point) const override {
    if (inverse_.empty()) return std::nullopt;
    return times(point.gradient);
  }

 private:
  Vector times(const Vector& x) const {
    Vector result;
    for (const Vector& row : inverse_) result.push_back(dot(row, x));
    return result;
  }

  std::vector<Vector> inverse_;
};

class Newton : public Guide {
 public:
  explicit Newton(const Density& density) : density_(density) {}

  void learn(Secant /*secant*/) override {}

  // Where the density is not concave, a shift of the diagonal turns the step towards the gradient.
  std::optional<Vector> direction(const Point& point) const override {
    const std::vector<Vector> matrix = curvature(density_, point.position);
    double squares = 0;
    for (const Vector& row : matrix) squares += dot(row, row);
    if (!std::isnormal(squares)) return std::nullopt;
    const double norm = std::sqrt(squares);  // No eigenvalue is larger.
    for (double shift = 0; shift < 8 * norm; shift = std::max(4 * shift, 1e-10 * norm)) {
      if (const auto factor = PrecisionFactor::of(matrix, shift)) return factor->solve(point.gradient);
    }
    return std::nullopt;
  }

 private:
  const Density& density_;
};

std::unique_ptr<Guide> make_guide(const Density& density, const OptimizerOptions& options) {
  if (options.algorithm == OptimizerOptions::Algorithm::kNewton) return std::make_unique<Newton>(density);
  if (options.algorithm == OptimizerOptions::Algorithm::kBfgs) return std::make_unique<Bfgs>();
  return std::make_unique<Lbfgs>(options.history);
}

double relative_unit(const Point& point) { return kEpsilon * std::max(std::abs(point.log_density), 1.0); }

// Steps also shrink where the density is still rising, but rounding errors swamp it, or it is rejected or overflows
// just ahead.
bool is_stuck(const Density& density, const Point& point, const Vector& step) {
  constexpr double kJustAhead = 1e-8;
  constexpr double kRounding = 16 * kEpsilon;
  if (dot(step, step) < kRounding * kRounding * dot(point.position, point.position)) return true;
  Vector ahead = point.position;
  add_scaled(ahead, kJustAhead / std::sqrt(dot(point.gradient, point.gradient)), point.gradient);
  return !evaluate(density, std::move(ahead)).is_finite();
}

Termination judge_move(const Point& from, const Point& to, const Vector& step, const OptimizerOptions& options) {
  const double rise = to.log_density - from.log_density;
  if (rise < options.tol_obj) return Termination::kSmallRise;
  if (std::sqrt(dot(step, step)) < options.tol_param) return Termination::kSmallStep;
  if (rise < options.tol_rel_obj * relative_unit(to)) return Termination::kSmallRelativeRise;
  return Termination::kRunning;
}

}  // namespace

Secant::Secant(const Point& from, const Point& to)
    : step(difference(to.position, from.position)),
      fall(difference(from.gradient, to.gradient)),
      product(dot(step, fall)) {}

bool Secant::is_concave() const { return product > kEpsilon * std::sqrt(dot(step, step) * dot(fall, fall)); }

Optimum maximize(const Density& density, Point start, const OptimizerOptions& options,
                 const std::function<void(const Point& from, const Point& to)>& visit) {
  Point point = std::move(start);
  std::unique_ptr<Guide> guide = make_guide(density, options);
  // L-BFGS forgets the long axes of a ridge, and so can take it for the top for a few steps.
  const int patience = options.algorithm == OptimizerOptions::Algorithm::kLbfgs ? options.history : 0;
  int flat_steps = 0;
  for (int iteration = 0;; ++iteration) {
    const auto stop = [&](Termination reason) { return Optimum{std::move(point), reason, iteration}; };
    const auto is_flat_along = [&](const Vector& direction) {
      return std::abs(dot(point.gradient, direction)) < options.tol_rel_grad * relative_unit(point);
    };
    if (std::sqrt(dot(point.gradient, point.gradient)) <= options.tol_grad) return stop(Termination::kSmallGradient);
    const std::optional<Vector> direction = guide->direction(point);
    flat_steps = direction && is_flat_along(*direction) ? flat_steps + 1 : 0;
    if (flat_steps > patience) return stop(Termination::kSmallRelativeGradient);
    if (iteration == options.iterations) return stop(Termination::kIterationLimit);

    std::optional<Point> next = direction ? search_line(density, point, *direction, 1) : std::nullopt;
    if (!next && flat_steps > 0) return stop(Termination::kSmallRelativeGradient);
    if (!next) {
      guide = make_guide(density, options);
      next = search_line(density, point, point.gradient, options.init_alpha);
    }
    if (!next) {
      return stop(is_flat_along(point.gradient) ? Termination::kSmallRelativeGradient : Termination::kNoProgress);
    }
    if (std::ranges::any_of(next->position, [](double x) { return std::abs(x) > kFarthest; })) {
      throw Error("the log density rises without bound, so it has no mode. Check that every parameter has a prior");
    }
    if (visit) visit(point, *next);
    Secant secant(point, *next);
    const Termination reason = judge_move(point, *next, secant.step, options);
    point = std::move(*next);
    if (reason != Termination::kRunning && flat_steps == 0 && !is_flat_along(point.gradient) &&
        is_stuck(density, point, secant.step)) {
      return {std::move(point), Termination::kNoProgress, iteration + 1};
    }
    if (reason != Termination::kRunning) return {std::move(point), reason, iteration + 1};
    if (secant.is_concave()) guide->learn(std::move(secant));
  }
}

}  // namespace stanchion::inference
