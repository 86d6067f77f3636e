// A function without a body must give what the same function gives when it is written in Stan.
#include "ir/external.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <cmath>
#include <thread>

#include "base/system.hpp"
#include "model/curvature.hpp"
#include "model/model.hpp"
#include "stan/frontend.hpp"

namespace stanchion::model {
namespace {

constexpr const char* kDeclaration = "vector f(matrix A, real s)";
constexpr const char* kBody = "{ if (s > 5) reject(1); return exp(s * A * [1, 2, 3]'); }";

class Exponential : public ir::External {
 public:
  Exponential() {
    argument_shapes = {{2, 3}, {}};
    result_shape = {2};
  }

  std::unique_ptr<Workspace> workspace() const override {
    ++workspaces;
    return std::make_unique<Own>(*this);
  }

  mutable std::atomic<int> workspaces = 0, evaluations = 0;

 private:
  struct Own : Workspace {
    explicit Own(const Exponential& owner) : owner(owner) {}

    void evaluate(std::span<const double> x, std::span<double> result) override {
      ++owner.evaluations;
      s = x[6];
      if (s > 9) throw Error("the device is lost");
      if (s > 5) throw ir::NoValue("s is too large");
      for (int i = 0; i < 2; ++i) {
        sums[i] = x[3 * i] + 2 * x[3 * i + 1] + 3 * x[3 * i + 2];
        result[i] = std::exp(s * sums[i]);
      }
    }

    void pull_back(std::span<const double> seed, std::span<const int32_t> wanted, std::span<double> gradient) override {
      if (s < -5) throw ir::NoValue("s is too small for an adjoint");
      for (int i = 0; i < 2; ++i) {
        const double outer = seed[i] * std::exp(s * sums[i]);
        for (int j = 0; j < 3 && wanted[0]; ++j) gradient[3 * i + j] += outer * s * (j + 1);
        if (wanted[1]) gradient[6] += outer * sums[i];
      }
    }

    const Exponential& owner;
    double s = 0, sums[2]{};
  };
};

class ExternalFunction : public testing::Test {
 protected:
  using Point = std::array<double, 7>;

  // The parameters come before `blocks`.
  Model load(const std::string& functions, const std::string& blocks, bool bound = true) const {
    const std::string text = "functions { " + functions +
                             " }\ntransformed data { vector[2] t = f(rep_matrix(0.1, 2, 3), 1); }\n"
                             "parameters { matrix[2, 3] A; real s; }\n" +
                             blocks;
    Options options;
    if (bound) options.externals = {{"f", external}};
    return {stan::load_program(SourceFile{"m.stan", text}, {}, stan::Bodies::kOptional), {}, options};
  }
  Model load(const std::string& blocks) const { return load(std::string(kDeclaration) + ";", blocks); }

  // The gradient, and then the log density, or -infinity.
  static std::vector<std::vector<double>> evaluate(Evaluator& evaluator, std::span<const Point> points) {
    std::vector results(points.size(), std::vector<double>(7));
    std::vector<Evaluation> batch;
    for (size_t k = 0; k < points.size(); ++k) batch.push_back({points[k].data(), results[k].data()});
    evaluator.evaluate(batch);
    for (size_t k = 0; k < points.size(); ++k) {
      results[k].push_back(batch[k].log_density);
      if (batch[k].rejected) results[k] = {-INFINITY};
    }
    return results;
  }

  void compare(const std::string& blocks, const DeviceRequest& request, const std::string& others = "") const {
    const Model bound = load(kDeclaration + (";" + others), blocks);
    const Model plain = load(kDeclaration + (kBody + others), blocks, false);
    const auto got = evaluate(*bound.gradient(request)->evaluator(), points);
    const auto wanted = evaluate(*plain.gradient({.device = "cpu"})->evaluator(), points);
    ASSERT_EQ(got[2], std::vector<double>{-INFINITY}) << blocks;
    for (const int k : {0, 1, 3}) {
      for (size_t i = 0; i < 8; ++i) EXPECT_NEAR(got[k].at(i), wanted[k][i], 1e-9 * std::abs(wanted[k][i])) << blocks;
    }
  }

  std::string error_of(const auto& action) const {
    try {
      action();
    } catch (const Error& error) {
      return error.what();
    }
    return "no error";
  }

  std::shared_ptr<Exponential> external = std::make_shared<Exponential>();
  const std::array<Point, 4> points{{{.1, .2, -.3, .4, .05, -.1, .7},
                                     {.3, -.2, .1, .1, .2, .3, -.4},
                                     {0, 0, 0, 0, 0, 0, 6},
                                     {-.1, .1, .2, -.3, .1, 0, 1.1}}};
  const DeviceRequest cpu{.device = "cpu"};
  const DeviceRequest gpu{
      .device = environment("STANCHION_TEST_DEVICE").value_or("opencl"), .chains = 4, .require_device = true};
};

constexpr const char* kWithRows =
    "model { vector[2] y = f(A, s); for (n in 1:500) sin(n) ~ normal(y[1] + cos(n) * y[2], 1); }";

TEST_F(ExternalFunction, HasTheGradientOfItsBody) {
  for (const char* blocks : {
           "transformed parameters { vector[2] y = f(A, s); } model { y ~ normal(t, 2); }",
           "model { target += dot_product(f(A, s), f(A / 2, s / 3)) + f(A, 2)[1] + f(rep_matrix(0.1, 2, 3), s)[2]; }",
           "model { vector[2] y = t; for (n in 1:20) y = f(A, s + y[1] / 100); if (s > 0) target += f(A, y[2] / 9);"
           "        target += y; }",
       }) {
    compare(blocks, cpu);
  }
}

TEST_F(ExternalFunction, ServesAsPartOfASolversSystem) {
  compare("model { target += ode_rk45(g, t, 0, {0.3}, A, s)[1]; }", cpu,
          "vector g(real time, vector y, matrix A, real s) { return -y .* f(A * time, s); }");
}

TEST_F(ExternalFunction, RunsOnTheHostBetweenKernels) { compare(kWithRows, gpu); }

TEST_F(ExternalFunction, KeepsTheEvaluationOfEachCallAndChainForItsAdjoint) {
  for (const auto& [blocks, request, calls] :
       {std::tuple{"model { target += f(A, s) .* f(A, s / 2); }", cpu, 2}, {kWithRows, gpu, 1}}) {
    const Model model = load(blocks);
    const auto gradient = model.gradient(request);
    const auto evaluator = gradient->evaluator();
    std::array batch{points[0], points[1], points[3]};
    int before = 0, workspaces = 0;
    for (int round = 0; round < 12; ++round) {
      if (round == 4) before = external->evaluations, workspaces = external->workspaces;
      for (Point& point : batch) point[0] += 0.01;
      evaluate(*evaluator, batch);
    }
    EXPECT_EQ(external->evaluations - before, 8 * 3 * calls);
    EXPECT_EQ(external->workspaces, workspaces);
  }
}

TEST_F(ExternalFunction, GivesEachThreadItsOwnResults) {
  const Model model = load(kWithRows);
  const auto gradient = model.gradient(cpu);
  const auto wanted = evaluate(*gradient->evaluator(), points);
  std::vector<std::jthread> threads;
  for (int k = 0; k < 4; ++k) {
    threads.emplace_back([&] {
      const auto evaluator = gradient->evaluator();
      for (int round = 0; round < 200; ++round) ASSERT_EQ(evaluate(*evaluator, points), wanted);
    });
  }
}

TEST_F(ExternalFunction, FillsDraws) {
  const Model model = load("generated quantities { vector[2] y = f(A, s) + t; }");
  std::array<double, 9> columns{};
  Random random(1, 1);
  EXPECT_EQ(model.draw_writer()->write(points[0], random, columns), "");
  EXPECT_NEAR(columns[7], std::exp(0.7 * (0.1 - 0.6 + 0.15)) + std::exp(0.6), 1e-14);
  EXPECT_TRUE(model.draw_writer()->write(points[2], random, columns).contains("f: s is too large"));
}

TEST_F(ExternalFunction, ExplainsItsFailures) {
  const Model model = load("model { target += f(A, s); }");
  EXPECT_TRUE(model.explain_rejection(points[2]).starts_with("m.stan:4:19: rejected: f: s is too large"));
  const auto gradient = model.gradient(cpu);
  const std::array<Point, 1> small{{{0, 0, 0, 0, 0, 0, -6}}}, lost{{{0, 0, 0, 0, 0, 0, 10}}};
  EXPECT_EQ(evaluate(*gradient->evaluator(), small)[0], std::vector<double>{-INFINITY});
  EXPECT_TRUE(model.explain_rejection(small[0]).contains("f: s is too small for an adjoint"));
  EXPECT_TRUE(error_of([&] { evaluate(*gradient->evaluator(), lost); }).contains("the device is lost"));
  EXPECT_TRUE(error_of([&] { model.curvature({}); }).contains("second and third derivatives of this call"));
}

TEST_F(ExternalFunction, MustFitItsDeclaration) {
  const std::string declared = std::string(kDeclaration) + ";";
  for (const auto& [functions, message] : std::vector<std::pair<std::string, std::string>>{
           {declared + " real g();", "1:46: error: 'g' is declared but never defined"},
           {std::string(kDeclaration) + kBody, "'f' cannot be bound, as it has a body"},
           {declared + " vector f(matrix A);", "declared with 1 argument(s), but is bound to a function of 2"},
           {declared + " vector f(real A, real s);",
            "A is declared as real, but 'f' is bound to a function for which it has the size [2, 3]"},
           {declared + " array[] int f(vector A, real s);", "must return reals"},
           {declared + " vector f(matrix A, complex s);", "does not support tuples and complex numbers"},
       }) {
    EXPECT_PRED2([](const std::string& text, const std::string& part) { return text.contains(part); },
                 error_of([&] { load(functions, ""); }), message);
  }
  const Model model = load("model { target += f(A', s); }");
  EXPECT_TRUE(error_of([&] {
                evaluate(*model.gradient(cpu)->evaluator(), points);
              }).contains("f: A has size 3 in dimension 1, but the function takes 2"));
}

}  // namespace
}  // namespace stanchion::model
