// Finds a mode by L-BFGS, BFGS or Newton's method.
#pragma once

#include <cstdint>

#include "inference/density.hpp"

namespace stanchion::inference {

// The defaults are CmdStan's.
struct OptimizerOptions {
  enum class Algorithm : uint8_t { kLbfgs, kBfgs, kNewton };

  Algorithm algorithm = Algorithm::kLbfgs;
  int iterations = 2000;
  int history = 5;
  double init_alpha = 1e-3;  // The first step along the gradient.
  double tol_obj = 1e-12;
  double tol_rel_obj = 1e4;  // Relative tolerances are multiples of the machine's epsilon.
  double tol_grad = 1e-8;
  double tol_rel_grad = 1e7;
  double tol_param = 1e-8;
};

// The numbers are those of CmdStan's column converged__.
enum class Termination : int8_t {
  kNoProgress = -1,
  kRunning = 0,
  kSmallStep = 10,
  kSmallRise = 20,
  kSmallRelativeRise = 21,
  kSmallGradient = 30,
  kSmallRelativeGradient = 31,
  kIterationLimit = 40,
};

struct Optimum {
  Point point;
  Termination termination = Termination::kRunning;
  int iterations = 0;
};

// One iteration's change in position, and the fall of the gradient over it.
struct Secant {
  Secant(const Point& from, const Point& to);
  bool is_concave() const;

  Vector step;
  Vector fall;
  double product;
};

// `start` must be finite. `visit`, if given, sees each move. Throws Error if the density rises without bound.
Optimum maximize(const Density& density, Point start, const OptimizerOptions& options,
                 const std::function<void(const Point& from, const Point& to)>& visit = {});

}  // namespace stanchion::inference
