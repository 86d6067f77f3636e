// An ODE or DAE together with its forward sensitivities, as one larger system.
#pragma once

#include <algorithm>

#include "solvers/dense.hpp"
#include "solvers/solver.hpp"

namespace stanchion::solvers {

// A coupled state has n rows of `width`: a component of y, its derivatives in the parameters, then in the initial
// state and the initial time if those are wanted, then zeros.
class InitialValueProblem {
 public:
  enum class Kind : uint8_t { Ode, Dae };

  // Reads and checks the operands.
  void bind(ir::RoutineCall& call, Kind kind);

  int64_t size() const { return n * width; }
  void initial_state(double* state);
  // Gives the function t, and y or the `part`th vector after it.
  void set_input(double t, const double* state, int part = 0) {
    double* x = f.input();
    x[0] = t;
    for (int64_t i = 0; i < n; ++i) x[1 + part * n + i] = state[i * width];
  }

  // The derivative of an ODE's coupled state. With the state's derivative as `slope`, a DAE's coupled residual.
  void evaluate(double t, const double* state, const double* slope, double* out) {
    set_input(t, state);
    if (slope) set_input(t, slope, 1);
    if (width == 1) {
      f.evaluate();
      std::copy_n(f.output(), n, out);
      return;
    }
    f.differentiate();
    std::fill_n(out, size(), 0.0);
    add_product(n, width, f.gradient(0) + 1, f.gradient_size(), state, out);
    if (slope) add_product(n, width, f.gradient(0) + 1 + n, f.gradient_size(), slope, out);
    const int64_t count = f.parameter_count();
    for (int64_t i = 0; i < n; ++i, out += width) {
      const double* in_parameters = f.gradient(i + 1) - count;
      out[0] = f.output()[i];
      for (int64_t j = 0; j < count; ++j) out[1 + j] += in_parameters[j];
    }
  }

  // Writes the results for times[index].
  void record(size_t index, const double* state);
  [[noreturn]] void too_many_steps(size_t index) const;

  UserFunction f;
  int64_t n = 0;
  int64_t width = 0;
  double t0 = 0;
  std::span<const double> times;
  std::span<const double> initial_slope;  // Of a DAE.
  double relative_tolerance = 0;
  double absolute_tolerance = 0;
  int64_t max_steps = 0;  // From one time to the next.

 private:
  std::span<const double> y0_;
  std::span<double> values_, sensitivities_, slopes_;
  int64_t columns_ = 0;  // Of sensitivities.
  bool wants_y0_ = false;
  bool wants_t0_ = false;
};

}  // namespace stanchion::solvers
