#include "inference/advi.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>
#include <numeric>
#include <utility>

#include "base/error.hpp"
#include "inference/kernels.hpp"

namespace stanchion::inference {
namespace {

constexpr double kWorst = -std::numeric_limits<double>::infinity();
constexpr int kRetriesForEachDraw = 10;

// Row 0 is the mean. For mean-field, row 1 has the log scales; for full rank, the rows of a triangular root follow.
class Family {
 public:
  Family(const Vector& mean, bool full_rank) : full_rank_(full_rank), rows_{mean} {
    if (!full_rank) rows_.emplace_back(mean.size());
    for (size_t i = 0; full_rank && i < mean.size(); ++i) rows_.emplace_back(i + 1).back() = 1;
  }

  size_t size() const { return rows_[0].size(); }
  std::vector<Vector>& rows() { return rows_; }

  std::vector<Vector> zeros() const {
    std::vector<Vector> result;
    for (const Vector& row : rows_) result.emplace_back(row.size());
    return result;
  }

  Vector place(Vector noise) const {
    scale(noise);
    add_scaled(noise, 1, rows_[0]);
    return noise;
  }

  Gaussian gaussian() const {
    double log_determinant = 0;
    for (size_t i = 0; i < size(); ++i) {
      log_determinant += full_rank_ ? std::log(std::abs(rows_[i + 1][i])) : rows_[1][i];
    }
    return {rows_[0], [family = *this](Vector& x) { family.scale(x); }, log_determinant};
  }

  // Adds one draw's estimate of the ELBO's gradient, given that of the log density at place(noise).
  void add_gradient(const Vector& noise, const Vector& gradient, std::vector<Vector>& sum) const {
    add_scaled(sum[0], 1, gradient);
    for (size_t i = 0; i < size(); ++i) {
      if (full_rank_) {
        for (size_t j = 0; j <= i; ++j) sum[i + 1][j] += gradient[i] * noise[j];
        sum[i + 1][i] += 1 / rows_[i + 1][i];
      } else {
        sum[1][i] += gradient[i] * noise[i] * std::exp(rows_[1][i]) + 1;
      }
    }
  }

 private:
  void scale(Vector& x) const {
    for (size_t i = x.size(); i-- > 0;) {
      x[i] = full_rank_ ? dot(rows_[i + 1].data(), x.data(), i + 1) : x[i] * std::exp(rows_[1][i]);
    }
  }

  bool full_rank_;
  std::vector<Vector> rows_;
};

// Stochastic gradient ascent, with steps scaled by a running mean of the squared gradient.
class Ascent {
 public:
  Ascent(const Density& density, const Vector& start, const AdviOptions& options, double eta, Random& random)
      : density_(density),
        options_(options),
        eta_(eta),
        random_(random),
        family_(start, options.full_rank),
        squares_(family_.zeros()) {}

  Gaussian gaussian() const { return family_.gaussian(); }

  double elbo() {
    double sum = 0;
    const auto add = [&](const Vector& /*noise*/, const Point& point) { sum += point.log_density; };
    if (!visit_draws(options_.elbo_draws, options_.elbo_draws, add)) return kWorst;
    const double entropy = static_cast<double>(family_.size()) / 2 - gaussian().log_density_at_mean();
    const double elbo = sum / options_.elbo_draws + entropy;
    return std::isfinite(elbo) ? elbo : kWorst;
  }

  // False, and no step, if too many draws were rejected.
  bool step() {
    std::vector<Vector> sum = family_.zeros();
    const auto add = [&](const Vector& noise, const Point& point) { family_.add_gradient(noise, point.gradient, sum); };
    if (!visit_draws(options_.gradient_draws, size_t{kRetriesForEachDraw} * options_.gradient_draws, add)) return false;
    const double novelty = ++steps_ == 1 ? 1 : 0.1;
    const double rate = eta_ / std::sqrt(steps_);
    for (size_t i = 0; i < sum.size(); ++i) {
      for (size_t j = 0; j < sum[i].size(); ++j) {
        const double gradient = sum[i][j] / options_.gradient_draws;
        squares_[i][j] += novelty * (gradient * gradient - squares_[i][j]);
        family_.rows()[i][j] += rate * gradient / (1 + std::sqrt(squares_[i][j]));
      }
    }
    return true;
  }

 private:
  // Replaces rejected draws, and gives up after `patience` of them.
  bool visit_draws(size_t count, size_t patience, const std::function<void(const Vector&, const Point&)>& take) {
    for (size_t rejected = 0; count > 0;) {
      std::deque<Vector> noises;
      const auto draw = [&](size_t /*k*/) {
        return family_.place(noises.emplace_back(standard_normals(family_.size(), random_)));
      };
      size_t missing = 0;
      evaluate_each(density_, count, draw, [&](size_t /*k*/, const Point& point) {
        if (point.is_finite()) {
          take(noises.front(), point);
        } else {
          ++missing;
        }
        noises.pop_front();
      });
      if ((rejected += missing) > patience) return false;
      count = missing;
    }
    return true;
  }

  const Density& density_;
  const AdviOptions& options_;
  double eta_;
  Random& random_;
  Family family_;
  std::vector<Vector> squares_;
  int steps_ = 0;
};

// Tries ever smaller scales, until one has improved on the start and the next does worse.
double choose_eta(const Density& density, const Vector& start, const AdviOptions& options, Random& random,
                  const std::function<void(const AdviIteration&)>& visit) {
  const double initial = Ascent(density, start, options, 0, random).elbo();
  double best = kWorst;
  double best_eta = 0;
  int iteration = 0;
  for (const double eta : kTrialEtas) {
    Ascent trial(density, start, options, eta, random);
    for (int k = 0; k < options.adapt_iterations; ++k) {
      trial.step();
      visit({.tuning = true, .iteration = ++iteration, .eta = eta});
    }
    const double elbo = trial.elbo();
    if (elbo > best) {
      best = elbo;
      best_eta = eta;
    } else if (best > initial) {
      break;
    }
  }
  if (best == kWorst) {
    throw Error(
        "no step size gave a finite ELBO. Check that the parameters' bounds match the model, or try other initial "
        "values");
  }
  return best_eta;
}

void measure_changes(const std::deque<double>& changes, AdviIteration& iteration) {
  Vector sorted(changes.begin(), changes.end());
  std::ranges::sort(sorted);
  iteration.mean_change = std::accumulate(sorted.begin(), sorted.end(), 0.0) / static_cast<double>(sorted.size());
  iteration.median_change = sorted[sorted.size() / 2];
}

}  // namespace

AdviResult fit_advi(const Density& density, const Vector& start, const AdviOptions& options, Random& random,
                    const std::function<void(const AdviIteration&)>& visit) {
  constexpr const char* kLost =
      "almost every draw from the approximation was rejected. Try a smaller eta, or other initial values";
  AdviResult result{.eta = options.eta > 0 ? options.eta : choose_eta(density, start, options, random, visit)};
  Ascent ascent(density, start, options, result.eta, random);
  const int remembered = std::max(2, options.iterations / options.elbo_interval / 10);
  std::deque<double> changes;
  while (result.iterations < options.iterations && !result.converged) {
    if (!ascent.step()) throw Error(kLost);
    AdviIteration iteration{.iteration = ++result.iterations, .eta = result.eta};
    if (result.iterations % options.elbo_interval == 0 || result.iterations == options.iterations) {
      const double previous = std::exchange(result.elbo, ascent.elbo());
      if (result.elbo == kWorst) throw Error(kLost);
      if (std::ssize(changes) == remembered) changes.pop_front();
      changes.push_back(std::abs(1 - previous / result.elbo));
      iteration.elbo = result.elbo;
      measure_changes(changes, iteration);
      result.converged = std::min(iteration.mean_change, iteration.median_change) < options.tol_rel_obj;
    }
    visit(iteration);
  }
  result.gaussian = ascent.gaussian();
  return result;
}

}  // namespace stanchion::inference
