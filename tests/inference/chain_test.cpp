#include "inference/chain.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.hpp"
#include "inference/diagnostics.hpp"

namespace stanchion::inference {
namespace {

using Density = std::function<double(Request)>;
using Event = Chain::Event;
constexpr double kRejected = -std::numeric_limits<double>::infinity();

Density independent_normals(const std::vector<double>& sds) {
  return [sds](Request at) {
    double log_density = 0;
    for (size_t i = 0; i < sds.size(); ++i) {
      at.gradient[i] = -at.point[i] / (sds[i] * sds[i]);
      log_density += 0.5 * at.point[i] * at.gradient[i];
    }
    return log_density;
  };
}

struct Draws {
  std::vector<std::vector<double>> coordinates;
  std::vector<Transition> transitions;
  std::vector<double> inverse_metric;

  // Holds the mean of f over a coordinate to four standard errors.
  void expect_mean(size_t coordinate, const std::function<double(double)>& f, double expected) const {
    std::vector<double> values;
    for (const double x : coordinates[coordinate]) values.push_back(f(x));
    const Summary summary = Summarizer(1, values.size()).summarize(values);
    EXPECT_NEAR(summary.mean, expected, 4 * summary.mcse) << "coordinate " << coordinate;
    EXPECT_GT(summary.ess_bulk, 0.05 * static_cast<double>(values.size()));
  }
};

Draws sample(size_t size, const Density& density, const ChainOptions& options) {
  Chain chain(size, options, Random(1, 2));
  Draws draws{.coordinates = std::vector<std::vector<double>>(size)};
  while (!chain.done()) {
    if (chain.advance(density(chain.request())) != Event::kTransition || chain.iterations() <= options.warmup) continue;
    draws.transitions.push_back(chain.transition());
    for (size_t i = 0; i < size; ++i) draws.coordinates[i].push_back(chain.transition().point[i]);
  }
  draws.inverse_metric.assign(chain.inverse_metric().begin(), chain.inverse_metric().end());
  return draws;
}

double identity(double x) { return x; }
double square(double x) { return x * x; }

TEST(Chain, LearnsScalesAndSamplesNormals) {
  const std::vector<double> sds = {0.1, 1, 10, 100, 3};
  const Draws draws = sample(sds.size(), independent_normals(sds), {.draws = 100'000});
  ASSERT_EQ(draws.transitions.size(), 100'000);
  for (size_t i = 0; i < sds.size(); ++i) {
    draws.expect_mean(i, identity, 0);
    draws.expect_mean(i, square, square(sds[i]));
    EXPECT_NEAR(draws.inverse_metric[i] / square(sds[i]), 1, 0.35);
  }
  for (const Transition& transition : draws.transitions) {
    ASSERT_FALSE(transition.divergent);
    ASSERT_LE(transition.depth, 4);
    ASSERT_GE(transition.energy, -transition.log_density);
    ASSERT_EQ(transition.step_size, draws.transitions[0].step_size);
  }
}

TEST(Chain, SamplesACorrelatedPairWithDeepTrees) {
  constexpr double kRho = 0.99;
  const Density density = [](Request at) {
    for (const int i : {0, 1}) at.gradient[i] = (kRho * at.point[1 - i] - at.point[i]) / (1 - kRho * kRho);
    return 0.5 * (at.point[0] * at.gradient[0] + at.point[1] * at.gradient[1]);
  };
  const Draws draws = sample(2, density, {.draws = 100'000});
  draws.expect_mean(0, square, 1);
  draws.expect_mean(1, identity, 0);
}

// A low target makes energy errors large, so that any mistake in the weights shows.
TEST(Chain, SamplesASkewedDensityWithCoarseSteps) {
  const Density log_of_exponential = [](Request at) {
    at.gradient[0] = 1 - std::exp(at.point[0]);
    return at.point[0] - std::exp(at.point[0]);
  };
  const Draws draws = sample(1, log_of_exponential, {.draws = 300'000, .adaptation = {.delta = 0.65}});
  draws.expect_mean(0, identity, -0.5772156649015329);
  draws.expect_mean(
      0, [](double x) { return std::exp(x); }, 1);
}

TEST(Chain, TreatsARejectionAsADivergence) {
  const Density half_normal = [normal = independent_normals({1})](Request at) {
    return at.point[0] > 0 ? normal(at) : kRejected;
  };
  const Draws draws = sample(1, half_normal, {.draws = 50'000});
  draws.expect_mean(0, identity, 0.7978845608028654);
  EXPECT_TRUE(std::ranges::any_of(draws.transitions, &Transition::divergent));
}

TEST(Chain, StopsAtTheMaximumDepth) {
  const Draws draws = sample(2, independent_normals({1, 1000}), {.warmup = 10, .draws = 200, .max_depth = 3});
  const Transition longest = std::ranges::max(draws.transitions, {}, &Transition::leapfrogs);
  EXPECT_EQ(longest.leapfrogs, 7);
  EXPECT_EQ(std::ranges::max(draws.transitions, {}, &Transition::depth).depth, 3);
}

TEST(Chain, GivesUpOnInitialPoints) {
  for (const auto& [radius, attempts] : {std::pair(2.0, 100), std::pair(0.0, 1)}) {
    Chain chain(2, {.init_radius = radius}, Random(1, 2));
    while (chain.advance(kRejected) != Event::kNoInitialPoint) ASSERT_FALSE(chain.done());
    EXPECT_EQ(chain.initial_attempts(), attempts);
  }
}

TEST(Chain, NoticesAFlatDensity) {
  const Density flat = [](Request at) { return at.gradient[0] = 0; };
  EXPECT_THROW(sample(1, flat, {}), Error);
}

std::vector<int> window_ends(int warmup) {
  WindowedAdaptation adaptation(1, warmup, {});
  const double point = 0;
  std::vector<int> ends;
  for (int iteration = 1; iteration <= warmup; ++iteration) {
    if (adaptation.learn({.point = {&point, 1}, .accept_stat = 0.8})) ends.push_back(iteration);
  }
  return ends;
}

TEST(Adaptation, HasStansWindows) {
  EXPECT_EQ(window_ends(1000), (std::vector{100, 150, 250, 450, 950}));
  EXPECT_EQ(window_ends(150), std::vector{100});
  EXPECT_EQ(window_ends(100), std::vector{90});
  EXPECT_TRUE(window_ends(19).empty());
}

}  // namespace
}  // namespace stanchion::inference
