#include <gtest/gtest.h>

#include <cmath>

#include "densities.hpp"

namespace stanchion::inference {
namespace {

using Form = Metric::Form;

void expect_covariance(const Metric& metric, double shared, double tolerance) {
  const Matrix inverse = metric.inverse();
  const std::vector<double> diagonal = metric.inverse_diagonal();
  for (size_t i = 0; i < inverse.rows(); ++i) {
    EXPECT_NEAR(diagonal[i] / inverse(i, i), 1, 1e-12);
    for (size_t j = 0; j <= i; ++j) ASSERT_NEAR(inverse(i, j) / (i + 1) / (j + 1) / (shared + (i == j)), 1, tolerance);
  }
}

TEST(Metric, IsExactForASmallNormal) {
  const Draws draws = sample(7, one_factor_normal(100), {.draws = 20'000});
  ASSERT_EQ(draws.metric.form, Form::kDense);
  expect_covariance(draws.metric, 100, 1e-6);
  draws.expect_mean(6, square, 101 * 49);
  EXPECT_LT(draws.gradients, 8 * 21'000);
}

TEST(Metric, IsLowRankForOneWideDirectionAmongMany) {
  const Draws draws = sample(301, one_factor_normal(1), {.draws = 5000});
  ASSERT_EQ(draws.metric.form, Form::kLowRank);
  EXPECT_LE(draws.metric.columns.columns(), 5);
  expect_covariance(draws.metric, 1, 0.5);
  draws.expect_mean(0, square, 2);
  draws.expect_mean(300, square, 2 * square(301));
  EXPECT_LT(draws.gradients, 20 * 6000);
}

TEST(Metric, StaysDiagonalWithoutCorrelations) {
  for (const size_t size : {1, 5, 200}) {
    const Draws draws = sample(size, one_factor_normal(0), {.draws = 0});
    EXPECT_EQ(draws.metric.form, Form::kDiagonal);
    EXPECT_NEAR(draws.metric.scale.back(), size, 1e-9);
  }
}

TEST(Metric, CorrectsMoreDirectionsWhenGradientsAreDear) {
  const Posterior random_walk = [](Request at) {
    double log_density = 0, previous = 0;
    for (size_t i = 0; i < at.point.size(); ++i) {
      at.gradient[i] = 0.9 * previous - at.point[i];
      if (i > 0) at.gradient[i - 1] -= 0.9 * at.gradient[i];
      log_density -= 0.5 * square(at.gradient[i]);
      previous = at.point[i];
    }
    return log_density;
  };
  const auto run = [&](double nanoseconds) {
    return sample(150, random_walk, {.adaptation = {.gradient_nanoseconds = nanoseconds}});
  };
  const Draws cheap = run(30), dear = run(1e6);
  EXPECT_EQ(dear.metric.form, Form::kDense);
  EXPECT_NE(cheap.metric.form, Form::kDense);
  EXPECT_LT(dear.gradients, cheap.gradients);
}

TEST(Metric, ForgetsAMinorModeThatTheChainLeftLate) {
  const std::unique_ptr<Adaptation> adaptation = make_adaptation(1, 1000, {});
  Random random(1, 2);
  for (int iteration = 0; iteration < 1000; ++iteration) {
    const bool trapped = iteration < 700;
    const double z = random.normal();
    const double point = trapped ? 1000 + z : 3 * z;
    const double gradient = trapped ? -z : -z / 3;
    adaptation->learn({.point = {&point, 1},
                       .gradient = {&gradient, 1},
                       .log_density = -100 * trapped - z * z / 2,
                       .accept_stat = 0.8});
  }
  EXPECT_NEAR(adaptation->metric().scale[0], 3, 1e-9);
}

TEST(Metric, StansDenseAdaptationLearnsTheCovariance) {
  const Draws draws =
      sample(5, one_factor_normal(10),
             {.warmup = 5000, .draws = 20'000, .adaptation = {.method = Method::kStan, .shape = Shape::kDense}});
  expect_covariance(draws.metric, 10, 0.15);
  draws.expect_mean(4, square, 11 * 25);
}

TEST(Metric, AnyLengthOfWarmupWorks) {
  for (int warmup = 0; warmup < 70; ++warmup) {
    for (const Shape shape : {Shape::kAuto, Shape::kDense, Shape::kUnit}) {
      const Draws draws =
          sample(3, one_factor_normal(1), {.warmup = warmup, .draws = 50, .adaptation = {.shape = shape}});
      double accepted = 0;
      for (const Transition& transition : draws.transitions) accepted += transition.accept_stat / 50;
      EXPECT_GT(accepted, warmup < 10 ? 0 : 0.5) << warmup;
    }
  }
}

}  // namespace
}  // namespace stanchion::inference
