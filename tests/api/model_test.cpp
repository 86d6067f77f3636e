#include <gtest/gtest.h>

#include <atomic>
#include <cmath>
#include <numeric>
#include <stanchion/stanchion.hpp>
#include <thread>

namespace stanchion {
namespace {

// The posterior of mu is normal, with the mean 2 and the standard deviation 0.5.
Model normal_mean() {
  return Model::from_text(R"(
    data { int N; vector[N] y; }
    parameters { real mu; }
    model { y ~ normal(mu, 1); }
    generated quantities { real next = normal_rng(mu, 1); })",
                          {{"N", 4}, {"y", {1, 2, 2, 3}}}, {.device = "cpu"});
}

double mean(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

std::string failure(const std::function<void()>& action) try {
  action();
  return "no failure";
} catch (const std::exception& error) {
  return error.what();
}

#define EXPECT_FAILURE(action, words) EXPECT_PRED_FORMAT2(testing::IsSubstring, words, failure([&] { action; }))

TEST(Api, SamplesTheSameWhateverTheThreads) {
  const Model model = normal_mean();
  SampleOptions options;
  options.seed = 3;
  options.threads = 1;
  const Fit fit = model.sample(options);
  ASSERT_EQ(fit.column("mu").size(), 4000U);
  const Summary mu = fit.summary().at(1);
  EXPECT_EQ(mu.name, "mu");
  EXPECT_NEAR(mu.mean, 2, 5 * mu.mcse);
  EXPECT_NEAR(mu.sd, 0.5, 0.05);
  EXPECT_NE(fit.report().find("4 chains of 1000 draws"), std::string::npos);
  options.threads = 4;
  EXPECT_EQ(model.sample(options).chains, fit.chains);
}

TEST(Api, OptimisesAndApproximates) {
  const Model model = normal_mean();
  OptimizeOptions search;
  search.seed = 1;
  search.initial_values = {{{"mu", 10.0}}};
  EXPECT_NEAR(model.optimize(search).column("mu").at(0), 2, 1e-6);
  ApproximationOptions options;
  options.seed = 1;
  options.draws = 500;
  for (const auto method : {&Model::laplace, &Model::pathfinder, &Model::variational}) {
    const Fit fit = (model.*method)(options);
    EXPECT_EQ(fit.column("mu").size(), 500U) << fit.method;
    EXPECT_NEAR(mean(fit.column("mu")), 2, 0.25) << fit.method;
    EXPECT_NE(fit.report().find("500 "), std::string::npos) << fit.method;
  }
}

TEST(Api, MatricesRunDownTheirColumns) {
  const Model model = Model::from_text("data { matrix[2, 3] m; } generated quantities { real x = m[2, 1]; }",
                                       {{"m", Array({2, 3}, {1, 2, 3, 4, 5, 6})}});
  EXPECT_EQ(model.constrain({}), std::vector<double>{2});
}

TEST(Api, DensityAndTransforms) {
  const Model model = Model::from_text("parameters { real<lower=0> x; } model { x ~ exponential(2); }");
  const std::vector<double> point = model.unconstrain({{"x", 3.0}});
  EXPECT_DOUBLE_EQ(point.at(0), std::log(3));
  EXPECT_DOUBLE_EQ(model.constrain(point).at(0), 3);
  std::vector<double> gradient;
  EXPECT_NEAR(model.log_density(point, gradient), std::log(3) - 6, 1e-13);
  EXPECT_NEAR(gradient.at(0), -5, 1e-13);
  EXPECT_NEAR(model.log_density(point, gradient, {.jacobian = false, .constants = true}), std::log(2) - 6, 1e-13);
}

TEST(Api, ThreadsShareAModel) {
  const Model model = normal_mean();
  std::atomic<int> right = 0;
  {
    std::vector<std::jthread> threads;
    for (int k = 0; k < 8; ++k) {
      threads.emplace_back([&, k] {
        std::vector<double> gradient;
        for (int step = 0; step < 5000; ++step) {
          const double mu = k + 0.001 * step;
          model.log_density({mu}, gradient);
          right += std::abs(gradient[0] - 4 * (2 - mu)) < 1e-12;
        }
      });
    }
  }
  EXPECT_EQ(right, 40000);
}

TEST(Api, PrintsAndCancels) {
  std::string printed;
  const Model model = Model::from_text(R"(transformed data { print("n = ", 2); } parameters { real x; })", {},
                                       {.on_print = [&](std::string_view line) { printed += line; }});
  EXPECT_NE(printed.find("n = 2"), std::string::npos);
  SampleOptions options;
  options.cancelled = [] { return true; };
  EXPECT_FAILURE(model.sample(options), "interrupted");
}

TEST(Api, BadInputThrows) {
  const Model model = Model::from_text("parameters { real x; }\nmodel { 1 ~ normal(0, x); }");
  std::vector<double> gradient;
  EXPECT_THROW(model.log_density({-1}, gradient), std::domain_error);
  EXPECT_FAILURE(model.log_density({-1}, gradient), "model.stan:2:");
  EXPECT_FAILURE(model.log_density({1, 2}, gradient), "2 coordinates");
  EXPECT_FAILURE(model.unconstrain({}), "x is missing");
  EXPECT_FAILURE(Model::from_text("model { y }"), "model.stan:1:");
  EXPECT_FAILURE(Model::from_file("absent.stan"), "absent.stan");
  EXPECT_FAILURE(Model::from_text("model { }", {{"m", Array({2, 2}, {1})}}), "m has dimensions [2, 2], but 1");
  SampleOptions options;
  options.chains = 0;
  EXPECT_FAILURE(model.sample(options), "chains");
  EXPECT_FAILURE(Fit().column("x"), "no column 'x'");
}

}  // namespace
}  // namespace stanchion
