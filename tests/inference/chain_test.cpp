#include "inference/chain.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.hpp"
#include "densities.hpp"
#include "inference/diagnostics.hpp"
#include "inference/stan_adaptation.hpp"

namespace stanchion::inference {
namespace {

using Event = Chain::Event;
constexpr double kRejected = -std::numeric_limits<double>::infinity();

Posterior independent_normals(const std::vector<double>& sds) {
  return [sds](Request at) {
    double log_density = 0;
    for (size_t i = 0; i < sds.size(); ++i) {
      at.gradient[i] = -at.point[i] / (sds[i] * sds[i]);
      log_density += 0.5 * at.point[i] * at.gradient[i];
    }
    return log_density;
  };
}

TEST(Chain, LearnsScalesAndSamplesNormals) {
  const std::vector<double> sds = {0.1, 1, 10, 100, 3};
  const Draws draws = sample(sds.size(), independent_normals(sds), {.draws = 100'000});
  ASSERT_EQ(draws.transitions.size(), 100'000);
  for (size_t i = 0; i < sds.size(); ++i) {
    draws.expect_mean(i, itself, 0);
    draws.expect_mean(i, square, square(sds[i]));
    EXPECT_NEAR(draws.metric.inverse_diagonal()[i] / square(sds[i]), 1, 0.35);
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
  const Posterior density = [](Request at) {
    for (const int i : {0, 1}) at.gradient[i] = (kRho * at.point[1 - i] - at.point[i]) / (1 - kRho * kRho);
    return 0.5 * (at.point[0] * at.gradient[0] + at.point[1] * at.gradient[1]);
  };
  const Draws draws = sample(2, density, {.draws = 100'000, .adaptation = {.shape = Shape::kDiagonal}});
  draws.expect_mean(0, square, 1);
  draws.expect_mean(1, itself, 0);
}

// A low target makes energy errors large, so that any mistake in the weights shows.
TEST(Chain, SamplesASkewedDensityWithCoarseSteps) {
  const Posterior log_of_exponential = [](Request at) {
    at.gradient[0] = 1 - std::exp(at.point[0]);
    return at.point[0] - std::exp(at.point[0]);
  };
  const Draws draws = sample(1, log_of_exponential, {.draws = 300'000, .adaptation = {.delta = 0.65}});
  draws.expect_mean(0, itself, -0.5772156649015329);
  draws.expect_mean(0, [](double x) { return std::exp(x); }, 1);
}

TEST(Chain, TreatsARejectionAsADivergence) {
  const Posterior half_normal = [normal = independent_normals({1})](Request at) {
    return at.point[0] > 0 ? normal(at) : kRejected;
  };
  const Draws draws = sample(1, half_normal, {.draws = 50'000});
  draws.expect_mean(0, itself, 0.7978845608028654);
  EXPECT_TRUE(std::ranges::any_of(draws.transitions, &Transition::divergent));
}

TEST(Chain, StopsAtTheMaximumDepth) {
  const Draws draws = sample(2, independent_normals({1, 1000}),
                             {.warmup = 10, .draws = 200, .max_depth = 3, .adaptation = {.shape = Shape::kUnit}});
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
  const Posterior flat = [](Request at) { return at.gradient[0] = 0; };
  EXPECT_THROW(sample(1, flat, {}), Error);
}

TEST(Chain, StaticTrajectoriesAreExactAndOfOneLength) {
  const Draws draws = sample(3, one_factor_normal(20), {.draws = 50'000, .integration_time = 2});
  draws.expect_mean(2, itself, 0);
  draws.expect_mean(2, square, 21 * 9);
  for (const Transition& transition : draws.transitions)
    ASSERT_EQ(transition.leapfrogs, static_cast<int>(2 / transition.step_size));
}

TEST(Chain, AFunnelDiverges) {
  const Posterior funnel = [](Request at) {
    const double v = at.point[0];
    double log_density = -v * v / 18;
    at.gradient[0] = -v / 9;
    for (size_t i = 1; i < at.point.size(); ++i) {
      at.gradient[i] = -at.point[i] * std::exp(-v);
      log_density += 0.5 * (at.point[i] * at.gradient[i] - v);
      at.gradient[0] -= 0.5 * (at.point[i] * at.gradient[i] + 1);
    }
    return log_density;
  };
  for (uint64_t seed = 1; seed <= 5; ++seed) {
    bool diverged = false;
    std::vector<double> scales;
    for (uint64_t chain = 1; chain <= 4; ++chain) {
      const Draws draws = sample(10, funnel, {}, {seed, chain});
      diverged |= std::ranges::any_of(draws.transitions, &Transition::divergent);
      scales.append_range(draws.coordinates[0]);
    }
    EXPECT_TRUE(diverged) << "seed " << seed;
    EXPECT_LT(Summarizer(4, 1000).summarize(scales).ess_bulk, 400) << "seed " << seed;
  }
}

// Hops to a new chain every few gradients, so that saves fall in searches, trees, excursions and the ends of windows.
TEST(Chain, ARestoredChainGoesOnExactly) {
  constexpr size_t kSize = 30;
  const Posterior density = one_factor_normal(5);
  for (const AdaptationOptions& adaptation : {AdaptationOptions{},
                                              {.shape = Shape::kDense},
                                              {.method = Method::kStan, .shape = Shape::kDense},
                                              {.method = Method::kNone}}) {
    const ChainOptions options{.warmup = 620, .draws = 20, .max_depth = 4, .adaptation = adaptation};
    auto chain = std::make_unique<Chain>(kSize, options, Random(1, 2));
    while (chain->advance(density(chain->request())) != Event::kInitialized) continue;
    std::vector<double> last;
    for (int64_t gradients = 1, hopped_at = -1; !chain->done(); ++gradients) {
      if (chain->advance(density(chain->request())) == Event::kTransition && chain->iterations() > options.warmup)
        last.push_back(chain->transition().point.back());
      if (gradients % 3 != 0 || chain->iterations() == hopped_at) continue;
      hopped_at = chain->iterations();
      Archive saved;
      chain->transfer(saved);
      chain = std::make_unique<Chain>(kSize, options, Random(9, 9));
      Archive restored(saved.bytes());
      chain->transfer(restored);
    }
    EXPECT_EQ(last, sample(kSize, density, options).coordinates.back());
  }
}

std::vector<int> window_ends(int warmup) {
  StanAdaptation adaptation(1, warmup, {});
  const double point = 0;
  std::vector<int> ends;
  for (int iteration = 1; iteration <= warmup; ++iteration) {
    if (adaptation.learn({.point = {&point, 1}, .accept_stat = 0.8}) != Adaptation::Change::kNone)
      ends.push_back(iteration);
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
