#include <gtest/gtest.h>

#include <cmath>
#include <complex>
#include <numbers>

#include "solvers/routines.hpp"

namespace stanchion::solvers {
namespace {

using ir::Status;
using Reals = std::vector<double>;
using Number = std::complex<double>;
using Numbers = std::vector<Number>;
// From the leading arguments and the parameters, in one vector. It rejects by returning nothing.
using Formula = std::function<Numbers(const Numbers&)>;

// Stands in for compiled code, and differentiates by complex steps.
struct Callee : ir::Instance {
  Status run(std::span<void* const> arguments, ir::Environment&) override {
    const auto argument = [&](int i) { return static_cast<double*>(arguments[i]); };
    Numbers x(argument(0), argument(0) + inputs);
    x.insert(x.end(), argument(1), argument(1) + parameters);
    const Numbers out = formula(x);
    for (size_t i = 0; i < out.size(); ++i) argument(4)[i] = out[i].real();
    for (size_t k = 0; k < x.size() && arguments.size() == 6; ++k) {
      const double step = 1e-20 * std::max(std::abs(x[k]), 1e-100);
      x[k].imag(step);
      const Numbers moved = formula(x);
      for (size_t i = 0; i < out.size(); ++i) argument(5)[i * x.size() + k] = moved[i].imag() / step;
      x[k].imag(0);
    }
    return out.empty() ? Status::Rejected : Status::Ok;
  }

  Formula formula;
  size_t inputs = 0;
  size_t parameters = 0;
};

class Solvers : public testing::TestWithParam<const char*> {
 protected:
  // Each of `operands` that `integers` lists is passed as an int.
  Status call(const char* routine, size_t inputs, std::vector<Reals> operands, std::vector<int> integers, Reals p) {
    callee.inputs = inputs;
    callee.parameters = p.size();
    results = std::move(operands);
    results.insert(results.end(), {p, {}, {}});
    std::vector<ir::Operand> views;
    for (Reals& values : results) views.push_back({values.data(), ir::Type::Real, 1, {std::ssize(values)}});
    std::vector<int32_t> ints(results.size());
    for (const int i : integers) views[i] = {&(ints[i] = static_cast<int32_t>(results[i][0])), ir::Type::Int};
    ir::HostFunctions host;
    add_solver_routines(host);
    ir::RoutineCall call{views, [&](int) -> ir::Instance& { return callee; }, environment, state};
    return host.routines.at(routine)(call);
  }

  // With sensitivities in everything, if there are parameters.
  Status trajectory(const char* routine, Reals y0, Reals slope0, double t0, Reals times, Reals p, double steps = 1e6) {
    const size_t count = y0.size() * times.size();
    const bool in_y0 = !p.empty();
    const bool in_times = in_y0 && slope0.empty();
    const size_t columns = p.size() + in_y0 * y0.size() + in_times;
    return call(routine, 1 + y0.size() + slope0.size(),
                {Reals(count),
                 Reals(count * columns),
                 Reals(in_times * count),
                 y0,
                 slope0,
                 {t0},
                 times,
                 {1e-11},
                 {1e-11},
                 {steps},
                 {1.0 * in_y0},
                 {1.0 * in_times}},
                {10, 11}, p);
  }

  Status root(Reals guess, Reals p) {
    return call(GetParam(), guess.size(), {guess, Reals(guess.size() * p.size()), guess, {1e-10}, {1e-6}, {200}}, {},
                p);
  }

  Status integral(const char* routine, double a, double b, Reals p, double in_limits = 0) {
    return call(routine, 2, {{0}, Reals(p.size() + 2), {a}, {b}, {1.5e-8}, {0}, {15}, {in_limits}, {in_limits}},
                {6, 7, 8}, p);
  }

  void expect(int operand, size_t offset, const Reals& expected, double tolerance) {
    for (size_t i = 0; i < expected.size(); ++i) {
      EXPECT_NEAR(results[operand].at(offset + i), expected[i], tolerance * (1 + std::abs(expected[i]))) << offset + i;
    }
  }

  void expect_rejection(Status status, std::string_view part) {
    EXPECT_EQ(status, Status::Rejected);
    EXPECT_NE(environment.message.find(part), std::string::npos) << environment.message;
  }

  Callee callee;
  ir::Environment environment;
  std::unique_ptr<ir::RoutineState> state;
  std::vector<Reals> results;
};

using Odes = Solvers;
INSTANTIATE_TEST_SUITE_P(, Odes, testing::Values("ode_rk45", "ode_ckrk", "ode_adams", "ode_bdf"));

TEST_P(Odes, MatchARotation) {
  callee.formula = [](const Numbers& x) { return Numbers{-x[3] * x[2], x[3] * x[1]}; };
  const Reals times{0.6, 1.7, 1.7, 3};
  const double w = 1.3;
  ASSERT_EQ(trajectory(GetParam(), {2, 0}, {}, 0.5, times, {w}), Status::Ok) << environment.message;
  for (size_t k = 0; k < times.size(); ++k) {
    const double t = times[k] - 0.5, c = std::cos(w * t), s = std::sin(w * t);
    expect(0, 2 * k, {2 * c, 2 * s}, 2e-9);
    expect(1, 8 * k, {-2 * t * s, c, -s, 2 * w * s, 2 * t * c, s, c, -2 * w * c}, 2e-9);
    expect(2, 2 * k, {-2 * w * s, 2 * w * c}, 2e-9);
  }
}

TEST_P(Odes, ForgetEarlierCalls) {
  callee.formula = [](const Numbers& x) { return Numbers{x.back() * std::sin(x[0]) - x[1] * x[1]}; };
  trajectory(GetParam(), {1}, {}, 0, {1, 2}, {0.5});
  const auto first = results;
  trajectory(GetParam(), {30}, {}, 0, {5}, {9}, 40);
  trajectory(GetParam(), {1}, {}, 0, {1, 2}, {0.5});
  EXPECT_EQ(results, first);
  callee.formula = [](const Numbers& x) { return Numbers{x[0], -x[2]}; };
  ASSERT_EQ(trajectory(GetParam(), {0, 1}, {}, 0, {2}, {}), Status::Ok);
  expect(0, 0, {2, std::exp(-2)}, 1e-9);
}

TEST_P(Odes, Reject) {
  callee.formula = [](const Numbers& x) { return Numbers{x[1] * x[1]}; };
  expect_rejection(trajectory(GetParam(), {1}, {}, 0, {0.9}, {}, 5), "max_num_steps (5)");
  expect_rejection(trajectory(GetParam(), {1}, {}, 0, {0.2, 0.1}, {}), "the one before it");
  expect_rejection(trajectory(GetParam(), {1}, {}, 0, {0}, {}), "less than the first time");
  expect_rejection(trajectory(GetParam(), {NAN}, {}, 0, {1}, {}), "initial state is nan");
  EXPECT_EQ(trajectory(GetParam(), {1}, {}, 0, {2}, {}, 20000), Status::Rejected);
  callee.formula = [](const Numbers&) { return Numbers{NAN}; };
  EXPECT_EQ(trajectory(GetParam(), {1}, {}, 0, {1}, {}), Status::Rejected);
  callee.formula = [](const Numbers& x) { return x[0].real() > 0.5 ? Numbers{} : Numbers{1}; };
  EXPECT_EQ(trajectory(GetParam(), {1}, {}, 0, {1}, {}), Status::Rejected);
}

TEST_F(Solvers, DaeAgreesWithTheStiffOdeThatItEncodes) {
  const Reals rates{0.04, 1e4, 3e7};
  const auto kinetics = [](Number a, Number b, Number c, const Number* p) {
    return Numbers{-p[0] * a + p[1] * b * c, p[0] * a - p[1] * b * c - p[2] * b * b, p[2] * b * b};
  };
  callee.formula = [&](const Numbers& x) { return kinetics(x[1], x[2], x[3], &x[4]); };
  ASSERT_EQ(trajectory("ode_bdf", {1, 0, 0}, {}, 0, {40}, rates, 5000), Status::Ok) << environment.message;
  const auto ode = results;
  state.reset();
  callee.formula = [&](const Numbers& x) {
    const Numbers slope = kinetics(x[1], x[2], x[3], &x[7]);
    return Numbers{slope[0] - x[4], slope[1] - x[5], x[1] + x[2] + x[3] - 1.0};
  };
  ASSERT_EQ(trajectory("dae", {1, 0, 0}, {-0.04, 0.04, 0}, 0, {40}, rates, 5000), Status::Ok) << environment.message;
  expect(0, 0, ode[0], 1e-8);
  for (int i = 0; i < 3; ++i) {
    const double* s = &ode[1][7 * i];
    // The constraint moves the third initial value against the other two.
    expect(1, 6 * i, {s[0], s[1], s[2], s[3] - s[5], s[4] - s[5], 0}, 1e-7);
  }
  const auto first = results;
  trajectory("dae", {1, 0, 0}, {-0.04, 0.04, 0}, 0, {40}, rates, 5000);
  EXPECT_EQ(results, first);
}

TEST_F(Solvers, DaeHasAParameterInItsConstraint) {
  callee.formula = [](const Numbers& x) { return Numbers{x[3] + x[2], x[2] - x[5] * x[1] * x[1]}; };
  ASSERT_EQ(trajectory("dae", {1, 2}, {-2, 0}, 0, {1}, {2}), Status::Ok) << environment.message;
  expect(0, 0, {1.0 / 3, 2.0 / 9}, 1e-9);
  expect(1, 0, {-1.0 / 9, 1.0 / 9, 0, -1.0 / 27, 4.0 / 27, 0}, 1e-9);
}

using Roots = Solvers;
INSTANTIATE_TEST_SUITE_P(, Roots, testing::Values("solve_newton", "solve_powell"));

TEST_P(Roots, ReachFullPrecision) {
  callee.formula = [](const Numbers& x) { return Numbers{std::atan(x[0] - x[2]), x[0] * x[1] - x[3]}; };
  ASSERT_EQ(root({5, 1}, {2, 3}), Status::Ok) << environment.message;
  expect(0, 0, {2, 1.5}, 1e-15);
  expect(1, 0, {1, 0, -0.75, 0.5}, 1e-14);
}

TEST_P(Roots, RejectWhereThereIsNone) {
  callee.formula = [](const Numbers& x) { return Numbers{x[0] * x[0] + 1.0}; };
  expect_rejection(root({0.7}, {}), "the solver");
}

using Integrals = Solvers;
INSTANTIATE_TEST_SUITE_P(, Integrals, testing::Values("double_exponential", "gauss_kronrod"));

TEST_P(Integrals, MatchTheErrorFunctionForAllKindsOfLimit) {
  callee.formula = [](const Numbers& x) { return Numbers{std::exp(-(x[0] - x[2]) * (x[0] - x[2]))}; };
  const auto f = [](double x) { return std::exp(-(x - 0.3) * (x - 0.3)); };
  const Reals limits{-INFINITY, -2, -1, 0, 0.5, 4, INFINITY};
  for (const double a : limits) {
    for (const double b : limits) {
      if (a > b || (a == b && std::isinf(a))) {
        expect_rejection(integral(GetParam(), a, b, {0.3}), "limit");
        continue;
      }
      ASSERT_EQ(integral(GetParam(), a, b, {0.3}, 1), Status::Ok) << environment.message;
      expect(0, 0, {std::sqrt(std::numbers::pi) / 2 * (std::erf(b - 0.3) - std::erf(a - 0.3))}, 1e-12);
      expect(1, 0, {f(a) - f(b), -f(a), f(b)}, 1e-12);
    }
  }
}

TEST_P(Integrals, RejectDivergence) {
  callee.formula = [](const Numbers& x) { return Numbers{1.0 / x[0]}; };
  expect_rejection(integral(GetParam(), 0, 1, {}), "error estimate");
  callee.formula = [](const Numbers& x) { return Numbers{std::sqrt(x[0].real() - 0.3)}; };
  expect_rejection(integral(GetParam(), 0, 1, {}), "not finite");
}

TEST_F(Solvers, DoubleExponentialHandlesSingularLimitsAndOverflowingTails) {
  callee.formula = [](const Numbers& x) {
    return Numbers{std::pow(x[0].real() * (x[1].real() > 0 ? x[1].real() : 1 - x[0].real()), -0.9)};
  };
  ASSERT_EQ(integral("double_exponential", 0, 1, {}), Status::Ok) << environment.message;
  expect(0, 0, {std::beta(0.1, 0.1)}, 1e-12);
  callee.formula = [](const Numbers& x) { return Numbers{std::pow(x[0].real(), 5) * std::exp(-x[0].real())}; };
  ASSERT_EQ(integral("double_exponential", 0, INFINITY, {}), Status::Ok) << environment.message;
  expect(0, 0, {120}, 1e-12);
  callee.formula = [](const Numbers& x) { return Numbers{std::exp(-std::pow(x[0].real() - 200, 2))}; };
  ASSERT_EQ(integral("double_exponential", 0, INFINITY, {}), Status::Ok) << environment.message;
  expect(0, 0, {std::sqrt(std::numbers::pi)}, 1e-12);
}

}  // namespace
}  // namespace stanchion::solvers
