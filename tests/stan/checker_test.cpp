#include <gtest/gtest.h>

#include "support.hpp"

namespace stanchion::stan {
namespace {

TEST(Checker, TypesExpressions) {
  const std::string variables =
      "data { int n; real x; array[2] int k; vector[2] v; array[2] matrix[2, 2] M; tuple(int, vector[2]) t; }";
  const std::pair<std::string, std::string> cases[] = {
      {"n / n", "int"},
      {"n ^ n", "real"},
      {"v' * v", "real"},
      {"v * v'", "matrix"},
      {"v' / M[1]", "row_vector"},
      {"x * 2i", "complex"},
      {"M[1]", "matrix"},
      {"M[1, 1]", "row_vector"},
      {"M[1, :, 1]", "vector"},
      {"M[k, 1, 1]", "array[] real"},
      {"M[:, k, 1:2]", "array[] matrix"},
      {"(v')[k]", "row_vector"},
      {"t.2[1]", "real"},
      {"n ? n : x", "real"},
      {"{(n, x), (x, n)}", "array[] tuple(real, real)"},
      {"[n, n]", "row_vector"},
      {"[]", "row_vector"},
      {"[[1, 2], [3i, 4]]", "complex_matrix"},
      {"exp(k)", "array[] real"},
      {"normal_rng(v, 1)", "array[] real"},
  };
  for (const auto& [text, expected] : cases) {
    const Program program = load(variables + "transformed data { print(" + text + "); }");
    EXPECT_EQ(to_string(program.block(BlockKind::TransformedData)[0].exprs[0].type), expected) << text;
  }
}

TEST(Checker, ResolvesCallsToDefinitions) {
  const Program program = load(R"(
    functions {
      real d_lpdf(real y);
      real d_lpmf(int y) { return d_lupdf(y); }
      real d_lpdf(real y) { return y; }
      real normal_lpdf(real y) { return y; }
    }
    model { 1 ~ d(); 1.0 ~ d(); 1 ~ normal(); {1, 2} ~ normal(0, 1); })");
  ASSERT_EQ(program.functions.size(), 3U);
  const auto call = [&](int i) { return program.block(BlockKind::Model)[i].exprs[0]; };
  EXPECT_EQ(call(0).name, "d_lupmf");
  EXPECT_EQ(call(0).function, program.functions[0].get());
  EXPECT_EQ(call(1).name, "d_lupdf");
  EXPECT_EQ(call(1).function, program.functions[1].get());
  EXPECT_EQ(call(2).function, program.functions[2].get());
  EXPECT_EQ(call(3).name, "normal_lupdf");
  EXPECT_EQ(call(3).function, nullptr);
}

TEST(Checker, ChoosesTheOverloadOfACallback) {
  const Program program = load(R"(
    functions {
      vector f(real t, vector y) { return y; }
      vector f(real t, vector y, real a, data array[] int k) { return y; }
    }
    parameters { real a; }
    model { print(ode_bdf_tol(f, [a]', 0, {1}, 1e-6, 1e-6, 100, a, {1})); })");
  const Expr& call = program.block(BlockKind::Model)[0].exprs[0];
  EXPECT_EQ(to_string(call.type), "array[] vector");
  EXPECT_EQ(call.args[0].type.scalar, Scalar::Function);
  EXPECT_EQ(call.args[0].function, program.functions[1].get());
}

TEST(Checker, AcceptsWhatStanDoes) {
  for (const char* text : {
           "model { real beta = 1; real T = beta(beta, 1); T ~ normal(0, 1) T[T, ]; }",
           "functions { int f(int n) { while (1) { if (n) return 1; } } }",
           "functions { int f(int n) { if (n) return 1; else reject(n); } }",
           "functions { int f(int n) { return g(n); } int g(int n) { return f(n); } }",
           "model { { real x; } real x; } generated quantities { real x; }",
           "functions { void f(data real x) {} } parameters { vector[2] a; } model { f(size(a)); } "
           "generated quantities { f(a[1]); }",
           "data { vector[2] b; } parameters { real a; vector<lower=a, upper=b>[2] v; }",
           "transformed data { tuple(int, real) t; real x; (x, (t.1, t.2)) = (1, (2, 3)); }",
           "functions { real f_jacobian(real x) { jacobian += x; return x; } } "
           "transformed parameters { real y = f_jacobian(1); }",
           "functions { real p_lpmf(array[] int y, int a, int b, real r) { return poisson_lupmf(y | r); } } "
           "model { target += reduce_sum(p_lupmf, {1}, 1, 2.0); }",
           "functions { real l(vector t, real a) { return a; } matrix K(int n) { return [[n]]; } } "
           "model { target += laplace_marginal(l, (1,), 1, K, (1,)); {1} ~ laplace_marginal_poisson_log({1}, [0]', 1, "
           "K, (1,)); }",
       }) {
    EXPECT_EQ(error_of(text), "") << text;
  }
}

TEST(Checker, WarnsOfATruncatedFraction) {
  const Program program = load("model { print(4 / 2, 1 / 2); }");
  ASSERT_EQ(program.notes.size(), 1U);
  EXPECT_TRUE(program.notes[0].starts_with("m.stan:1:22: warning: this division of integers gives 0"));
}

TEST(Checker, ListsTheNearestSignatures) {
  EXPECT_EQ(error_of("functions {\nvoid f(int n) {}\nvoid f(real x, vector v) {}\n}\nmodel { f(1, 2); }"),
            "m.stan:5:9: error: 'f' does not take (int, int)\n"
            "    5 | model { f(1, 2); }\n"
            "      |         ^~~~~~~\n"
            "The nearest signatures are:\n"
            "  void f(real x, vector v)\n"
            "    argument 2 must be vector, not int\n"
            "  void f(int n)");
}

}  // namespace
}  // namespace stanchion::stan
