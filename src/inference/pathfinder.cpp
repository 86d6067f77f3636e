#include "inference/pathfinder.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

namespace stanchion::inference {
namespace {

// A square root R of the BFGS estimate R R' of the covariance. Each update multiplies R by I - step * normal' (the
// product form of Brodlie, Gourlay and Greenstadt, 1973), so it needs no factorisation and cannot turn indefinite.
class CovarianceRoot {
 public:
  CovarianceRoot(Vector diagonal, const std::deque<Secant>& secants) : scales_(std::move(diagonal)) {
    for (double& x : scales_) {
      x = std::sqrt(x);
      log_determinant_ += std::log(x);
    }
    for (const Secant& secant : secants) update(secant);
  }

  double log_determinant() const { return log_determinant_; }

  void multiply(Vector& x) const {
    for (size_t i = 0; i < x.size(); ++i) x[i] *= scales_[i];
    for (const Factor& factor : factors_) add_scaled(x, -dot(factor.normal, x), factor.step);
  }

  Vector times_covariance(Vector x) const {
    for (size_t k = factors_.size(); k-- > 0;) add_scaled(x, -dot(factors_[k].step, x), factors_[k].normal);
    for (size_t i = 0; i < x.size(); ++i) x[i] *= scales_[i];
    multiply(x);
    return x;
  }

 private:
  struct Factor {
    Vector step;
    Vector normal;
    double determinant;
  };

  Vector times_precision(Vector x) const {
    for (size_t k = factors_.size(); k-- > 0;) {
      add_scaled(x, dot(factors_[k].normal, x) / factors_[k].determinant, factors_[k].step);
    }
    for (size_t i = 0; i < x.size(); ++i) x[i] /= scales_[i] * scales_[i];
    for (const Factor& factor : factors_) add_scaled(x, dot(factor.step, x) / factor.determinant, factor.normal);
    return x;
  }

  void update(const Secant& secant) {
    const Vector expected_fall = times_precision(secant.step);
    const double determinant = std::sqrt(dot(secant.step, expected_fall) / secant.product);
    if (!std::isnormal(determinant)) return;
    Vector normal = secant.fall;
    add_scaled(normal, -1 / determinant, expected_fall);
    for (double& x : normal) x /= secant.product;
    factors_.push_back({secant.step, std::move(normal), determinant});
    log_determinant_ += std::log(determinant);
  }

  Vector scales_;
  std::vector<Factor> factors_;
  double log_determinant_ = 0;
};

// Gilbert and Lemaréchal (1989), equation 4.9.
void update_diagonal(Vector& diagonal, const Secant& secant) {
  const auto& [step, fall, product] = secant;
  double fall_norm = 0;
  double step_norm = 0;
  for (size_t i = 0; i < step.size(); ++i) {
    fall_norm += fall[i] * fall[i] * diagonal[i];
    step_norm += step[i] * step[i] / diagonal[i];
  }
  for (size_t i = 0; i < step.size(); ++i) {
    const double share_of_others = std::max(0.0, 1 - step[i] * step[i] / diagonal[i] / step_norm);
    const double updated = product / (fall_norm / diagonal[i] * share_of_others + fall[i] * fall[i]);
    if (std::isnormal(updated)) diagonal[i] = updated;
  }
}

PathResult assess(const Density& density, Gaussian gaussian, size_t draws, Random& random) {
  Vector kernels(draws);
  double sum = 0;
  size_t rejections = 0;
  const auto draw = [&](size_t k) {
    auto [position, log_kernel] = gaussian.draw(random);
    kernels[k] = log_kernel;
    return position;
  };
  evaluate_each(density, draws, draw, [&](size_t k, const Point& point) {
    if (std::isfinite(point.log_density)) {
      sum += point.log_density - kernels[k];
    } else {
      ++rejections;
    }
  });
  const double elbo = sum / static_cast<double>(draws - rejections) - gaussian.log_density_at_mean();
  return {std::move(gaussian), elbo, rejections};
}

}  // namespace

std::optional<PathResult> follow_path(
    const Density& density, Point start, const OptimizerOptions& options, size_t elbo_draws, Random& random,
    const std::function<void(const Point& from, const Point& to, double elbo)>& visit) {
  Vector diagonal(start.position.size(), 1);
  std::deque<Secant> secants;
  std::optional<PathResult> best;
  int iteration = 0;
  const auto approximate_at = [&](const Point& point) {
    const CovarianceRoot root(diagonal, secants);
    Vector mean = root.times_covariance(point.gradient);
    add_scaled(mean, 1, point.position);
    Gaussian gaussian{std::move(mean), [root](Vector& x) { root.multiply(x); }, root.log_determinant()};
    PathResult result = assess(density, std::move(gaussian), elbo_draws, random);
    result.iteration = iteration;
    // A single rejection makes the true ELBO -inf, which would leave nothing to choose by.
    const auto badness = [](const PathResult& r) { return std::pair(r.rejections, -r.elbo); };
    const double elbo = result.elbo;
    if (std::isfinite(elbo) && (!best || badness(result) < badness(*best))) best = std::move(result);
    return elbo;
  };
  maximize(density, std::move(start), options, [&](const Point& from, const Point& to) {
    ++iteration;
    if (Secant secant(from, to); secant.is_concave()) {
      update_diagonal(diagonal, secant);
      if (std::ssize(secants) == options.history) secants.pop_front();
      secants.push_back(std::move(secant));
    }
    visit(from, to, approximate_at(to));
  });
  if (best) best->iterations = iteration;
  return best;
}

std::vector<size_t> resample(std::span<const double> log_weights, size_t count, Random& random) {
  Vector sums;
  double total = 0;
  for (const double x : log_weights) sums.push_back(total += std::exp(x));
  std::vector<size_t> chosen(count);
  for (size_t& index : chosen) index = std::ranges::lower_bound(sums, total * random.uniform()) - sums.begin();
  return chosen;
}

}  // namespace stanchion::inference
