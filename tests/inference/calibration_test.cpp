// Simulation-based calibration (Talts and others, arXiv:1804.06788): a draw from the prior has a uniform rank among
// draws from the posterior of the data that it generated.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "densities.hpp"

namespace stanchion::inference {
namespace {

constexpr int kFits = 400;
constexpr int kRanks = 10;
constexpr int kThinning = 20;
constexpr double kChiSquareLimit = 39.3;  // With 9 degrees of freedom, exceeded once in 100,000.

// Every parameter has a standard normal prior.
struct Model {
  size_t size;
  size_t rows;
  std::function<double(std::span<const double> point, size_t row, Random& random)> simulate;
  // Adds to the gradient, and returns the row's log likelihood.
  std::function<double(Request at, size_t row, double y)> observe;
};

// Returns the number of fits whose metric was not diagonal.
int expect_calibrated(const Model& model) {
  Random random(7, 0);
  std::vector<std::array<int, kRanks>> counts(model.size + 1);  // The last is for the log density.
  int correlated = 0;
  for (int fit = 0; fit < kFits; ++fit) {
    std::vector<double> truth(model.size), gradient(model.size), y(model.rows);
    for (double& x : truth) x = random.normal();
    for (size_t row = 0; row < model.rows; ++row) y[row] = model.simulate(truth, row, random);
    const Posterior posterior = [&](Request at) {
      double log_density = 0;
      for (size_t i = 0; i < model.size; ++i) log_density -= 0.5 * square(at.gradient[i] = -at.point[i]);
      for (size_t row = 0; row < model.rows; ++row) log_density += model.observe(at, row, y[row]);
      return log_density;
    };
    const Draws draws =
        sample(model.size, posterior, {.warmup = 200, .draws = (kRanks - 1) * kThinning}, Random(7, fit + 1));
    correlated += draws.metric.form != Metric::Form::kDiagonal;
    truth.push_back(posterior({truth, gradient}));
    for (size_t i = 0; i <= model.size; ++i) {
      int rank = 0;
      for (size_t k = kThinning - 1; k < draws.transitions.size(); k += kThinning) {
        rank += (i < model.size ? draws.coordinates[i][k] : draws.transitions[k].log_density) < truth[i];
      }
      ++counts[i][rank];
    }
  }
  for (size_t i = 0; i <= model.size; ++i) {
    constexpr double kExpected = double{kFits} / kRanks;
    double chi_square = 0;
    for (const int count : counts[i]) chi_square += square(count - kExpected) / kExpected;
    EXPECT_LT(chi_square, kChiSquareLimit) << "quantity " << i;
  }
  return correlated;
}

double covariate(size_t row) { return 2 + std::sin(row); }

TEST(Calibration, LinearRegression) {
  const Model model{3, 12,
                    [](auto p, size_t row, Random& random) {
                      return p[0] + p[1] * covariate(row) + std::exp(p[2]) * random.normal();
                    },
                    [](Request at, size_t row, double y) {
                      const double precision = std::exp(-at.point[2]);
                      const double z = (y - at.point[0] - at.point[1] * covariate(row)) * precision;
                      at.gradient[0] += z * precision;
                      at.gradient[1] += z * precision * covariate(row);
                      at.gradient[2] += z * z - 1;
                      return -0.5 * z * z - at.point[2];
                    }};
  EXPECT_GT(expect_calibrated(model), kFits / 2);
}

TEST(Calibration, LogisticRegression) {
  const auto chance = [](auto p, size_t row) { return 1 / (1 + std::exp(-p[0] - p[1] * covariate(row))); };
  const Model model{2, 15, [&](auto p, size_t row, Random& random) { return random.uniform() < chance(p, row); },
                    [&](Request at, size_t row, double y) {
                      const double p = chance(at.point, row);
                      at.gradient[0] += y - p;
                      at.gradient[1] += (y - p) * covariate(row);
                      return std::log(y > 0 ? p : 1 - p);
                    }};
  EXPECT_GT(expect_calibrated(model), kFits / 2);
}

// A mean, twice the log of the groups' spread, and 16 standardised group effects with two rows each.
TEST(Calibration, Hierarchical) {
  const Model model{
      18, 32,
      [](auto p, size_t row, Random& random) { return p[0] + std::exp(p[1] / 2) * p[2 + row / 2] + random.normal(); },
      [](Request at, size_t row, double y) {
        const double spread = std::exp(at.point[1] / 2);
        const double effect = spread * at.point[2 + row / 2];
        const double z = y - at.point[0] - effect;
        at.gradient[0] += z;
        at.gradient[1] += z * effect / 2;
        at.gradient[2 + row / 2] += z * spread;
        return -0.5 * z * z;
      }};
  EXPECT_GT(expect_calibrated(model), kFits / 2);
}

}  // namespace
}  // namespace stanchion::inference
