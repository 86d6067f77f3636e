// The vectors and the linear solver with which SUNDIALS integrates a coupled state.
#pragma once

#include <nvector/nvector_serial.h>
#include <sundials/sundials_linearsolver.h>
#include <sunmatrix/sunmatrix_dense.h>

#include <vector>

#include "solvers/dense.hpp"

namespace stanchion::solvers {

// The sensitivities share the Newton matrix of y, so the matrix is n by n, stored by rows, for vectors of n * width.
class SundialsObjects {
 public:
  SundialsObjects(int64_t n, int64_t width);
  SundialsObjects(const SundialsObjects&) = delete;
  SundialsObjects& operator=(const SundialsObjects&) = delete;
  ~SundialsObjects();

  const int64_t n;
  const int64_t width;
  SUNContext context = nullptr;
  N_Vector state = nullptr;
  N_Vector slope = nullptr;
  SUNMatrix matrix = nullptr;
  SUNLinearSolver linear_solver = nullptr;

 private:
  DenseAlgebra algebra_;
  std::vector<double> inverse_;
  std::vector<double> product_;
};

}  // namespace stanchion::solvers
