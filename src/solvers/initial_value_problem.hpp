// An ODE or DAE together with its forward sensitivities, as one larger system.
#pragma once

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
    (this->*evaluate_)(t, state, slope, out);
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
  void evaluate_values(double t, const double* state, const double* slope, double* out);
  // For kSize components, or any number if that is 0.
  template <int kSize>
  void evaluate_coupled(double t, const double* state, const double* slope, double* out);

  decltype(&InitialValueProblem::evaluate_values) evaluate_ = nullptr;
  std::vector<const double*> forcing_;  // For each coupled element, the part of its equation that the state lacks.
  std::span<const double> y0_;
  std::span<double> values_, sensitivities_, slopes_;
  int64_t columns_ = 0;  // Of sensitivities.
  bool wants_y0_ = false;
  bool wants_t0_ = false;
};

}  // namespace stanchion::solvers
