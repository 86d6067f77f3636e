#include "solvers/initial_value_problem.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace stanchion::solvers {
namespace {

// At the tolerances as given, errors would be as often just above Stan's as just below.
constexpr double kToleranceMargin = 0.7;
constexpr double kZero = 0;

using Pair = double __attribute__((vector_size(16), aligned(8), may_alias));

}  // namespace

void InitialValueProblem::bind(ir::RoutineCall& call, Kind kind) {
  const auto operands = call.operands;
  values_ = reals_of(operands[0]);
  sensitivities_ = reals_of(operands[1]);
  slopes_ = reals_of(operands[2]);
  y0_ = reals_of(operands[3]);
  initial_slope = reals_of(operands[4]);
  t0 = *operands[5].reals();
  times = reals_of(operands[6]);
  relative_tolerance = *operands[7].reals();
  absolute_tolerance = *operands[8].reals();
  const double step_limit = *operands[9].reals();
  wants_y0_ = *operands[10].ints() != 0;
  wants_t0_ = *operands[11].ints() != 0;

  check_finite("the initial state", y0_);
  check_finite("the initial state's derivative", initial_slope);
  check_finite("the initial time", {&t0, 1});
  check_finite("a time", times);
  for (const ir::Operand& closed : operands.last(3).first(2)) check_finite("a parameter or datum", reals_of(closed));
  check_argument(t0 < times[0], "the initial time", t0, "less than the first time");
  for (size_t i = 1; i < times.size(); ++i) {
    check_argument(times[i - 1] <= times[i], "a time", times[i], "at least the one before it");
  }
  for (const auto& [name, value] : {std::pair{"the relative tolerance", relative_tolerance},
                                    std::pair{"the absolute tolerance", absolute_tolerance}}) {
    check_argument(value > 0 && std::isfinite(value), name, value, "positive finite");
  }
  check_argument(step_limit >= 1, "max_num_steps", step_limit, "positive");
  max_steps = static_cast<int64_t>(std::min(step_limit, 1e18));
  relative_tolerance *= kToleranceMargin;
  absolute_tolerance *= kToleranceMargin;

  n = std::ssize(y0_);
  f.bind(call, 1 + (kind == Kind::Dae ? 2 : 1) * n, n);
  columns_ = f.parameter_count() + (wants_y0_ ? n : 0) + (wants_t0_ ? 1 : 0);
  width = columns_ == 0 ? 1 : (columns_ + kLanes) / kLanes * kLanes;

  using Self = InitialValueProblem;
  constexpr std::array kBySize{&Self::evaluate_coupled<0>, &Self::evaluate_coupled<1>, &Self::evaluate_coupled<2>,
                               &Self::evaluate_coupled<3>, &Self::evaluate_coupled<4>};
  evaluate_ = width == 1 ? &Self::evaluate_values : kBySize[n < std::ssize(kBySize) ? n : 0];
  forcing_.assign(size(), &kZero);
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t j = 0; j < f.parameter_count(); ++j) {
      forcing_[i * width + 1 + j] = f.gradient(i + 1) - f.parameter_count() + j;
    }
  }
}

void InitialValueProblem::evaluate_values(double t, const double* state, const double* slope, double* out) {
  set_input(t, state);
  if (slope) set_input(t, slope, 1);
  f.evaluate();
  for (int64_t i = 0; i < n; ++i) out[i] = f.output()[i];
}

// Most of a solve's time is spent here. Each element is stored once, in the width in which it will be loaded.
template <int kSize>
void InitialValueProblem::evaluate_coupled(double t, const double* state, const double* slope, double* out) {
  const int64_t rows = kSize > 0 ? kSize : n;
  const int64_t stride = width;
  double* x = f.input();
  x[0] = t;
#pragma GCC unroll 4
  for (int64_t i = 0; i < rows; ++i) x[1 + i] = state[i * stride];
  if (slope) set_input(t, slope, 1);
  f.differentiate();
  for (int64_t i = 0; i < rows; ++i) {
    const double* in_state = f.gradient(i) + 1;
    const double value = f.output()[i];
    for (int64_t j = 0; j < stride; j += kLanes) {
      const double* const* forcing = &forcing_[i * stride + j];
      Pair low{*forcing[0], *forcing[1]};
      Pair high{*forcing[2], *forcing[3]};
      const auto add_rows = [&](const double* factors, const double* from) {
#pragma GCC unroll 4
        for (int64_t k = 0; k < rows; ++k) {
          low += factors[k] * *reinterpret_cast<const Pair*>(from + k * stride + j);
          high += factors[k] * *reinterpret_cast<const Pair*>(from + k * stride + j + 2);
        }
      };
      add_rows(in_state, state);
      if (slope) add_rows(in_state + rows, slope);
      if (j == 0) low[0] = value;
      *reinterpret_cast<Pair*>(out + i * stride + j) = low;
      *reinterpret_cast<Pair*>(out + i * stride + j + 2) = high;
    }
  }
}

void InitialValueProblem::initial_state(double* state) {
  std::fill_n(state, size(), 0.0);
  for (int64_t i = 0; i < n; ++i) {
    state[i * width] = y0_[i];
    if (wants_y0_) state[i * width + 1 + f.parameter_count() + i] = 1;
  }
  if (!wants_t0_) return;
  // Starting later is the same as starting from a state that lags.
  set_input(t0, state);
  f.evaluate();
  for (int64_t i = 0; i < n; ++i) state[i * width + columns_] = -f.output()[i];
}

void InitialValueProblem::record(size_t index, const double* state) {
  for (int64_t i = 0; i < n; ++i) {
    values_[index * n + i] = state[i * width];
    std::copy_n(state + i * width + 1, columns_, sensitivities_.data() + (index * n + i) * columns_);
  }
  if (slopes_.empty()) return;
  set_input(times[index], state);
  f.evaluate();
  std::copy_n(f.output(), n, &slopes_[index * n]);
}

void InitialValueProblem::too_many_steps(size_t index) const {
  reject(fmt::format("the solver did not reach time {:g} within max_num_steps ({}) steps", times[index], max_steps));
}

}  // namespace stanchion::solvers
