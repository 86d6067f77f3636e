#include "solvers/sundials.hpp"

namespace stanchion::solvers {
namespace {

std::span<double> elements(N_Vector v) { return {NV_DATA_S(v), static_cast<size_t>(NV_LENGTH_S(v))}; }

void linear_sum(double a, N_Vector x, double b, N_Vector y, N_Vector z) {
  const double* left = NV_DATA_S(x);
  const double* right = NV_DATA_S(y);
  const auto out = elements(z);
#pragma GCC ivdep
  for (size_t i = 0; i < out.size(); ++i) out[i] = a * left[i] + b * right[i];
}

void scale(double a, N_Vector x, N_Vector z) {
  std::ranges::transform(elements(x), NV_DATA_S(z), [a](double value) { return a * value; });
}

// Stands in for the root mean square, in which the sensitivities would dilute each other's errors.
double weighted_max_norm(N_Vector x, N_Vector w) {
  const auto values = elements(x);
  double largest = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    const double term = std::abs(values[i] * NV_DATA_S(w)[i]);
    if (std::isnan(term)) return INFINITY;
    largest = std::max(largest, term);
  }
  return largest;
}

// Debian builds SUNDIALS without optimisation, so the operations of each step are replaced. Clones inherit them.
N_Vector new_vector(int64_t size, SUNContext context) {
  N_Vector vector = N_VNew_Serial(size, context);
  if (!vector) throw std::bad_alloc();
  vector->ops->nvlinearsum = linear_sum;
  vector->ops->nvscale = scale;
  vector->ops->nvwrmsnorm = weighted_max_norm;
  vector->ops->nvconst = [](double c, N_Vector z) { std::ranges::fill(elements(z), c); };
  vector->ops->nvscaleaddmulti = [](int count, double* a, N_Vector x, N_Vector* y, N_Vector* z) {
    for (int j = 0; j < count; ++j) linear_sum(a[j], x, 1, y[j], z[j]);
    return 0;
  };
  vector->ops->nvlinearcombination = [](int count, double* c, N_Vector* x, N_Vector z) {
    scale(c[0], x[0], z);
    for (int j = 1; j < count; ++j) linear_sum(c[j], x[j], 1, z, z);
    return 0;
  };
  return vector;
}

}  // namespace

SundialsObjects::SundialsObjects(int64_t n, int64_t width) : n(n), width(width), inverse_(n * n), product_(n * width) {
  if (SUNContext_Create(nullptr, &context) != 0) throw std::bad_alloc();
  state = new_vector(n * width, context);
  slope = new_vector(n * width, context);
  matrix = SUNDenseMatrix(n, n, context);
  linear_solver = SUNLinSolNewEmpty(context);
  if (!matrix || !linear_solver) throw std::bad_alloc();
  linear_solver->content = this;
  linear_solver->ops->gettype = [](SUNLinearSolver) { return SUNLINEARSOLVER_DIRECT; };
  // Newton's iteration corrects the rounding of an explicit inverse.
  linear_solver->ops->setup = [](SUNLinearSolver solver, SUNMatrix newton) {
    auto& self = *static_cast<SundialsObjects*>(solver->content);
    const bool regular = self.algebra_.invert(self.n, SM_DATA_D(newton), self.n, self.inverse_.data());
    return regular ? SUNLS_SUCCESS : SUNLS_LUFACT_FAIL;
  };
  linear_solver->ops->solve = [](SUNLinearSolver solver, SUNMatrix, N_Vector x, N_Vector b, double) {
    auto& self = *static_cast<SundialsObjects*>(solver->content);
    std::ranges::fill(self.product_, 0.0);
    add_product(self.n, self.width, self.inverse_.data(), self.n, NV_DATA_S(b), self.product_.data());
    std::ranges::copy(self.product_, NV_DATA_S(x));
    return SUNLS_SUCCESS;
  };
}

SundialsObjects::~SundialsObjects() {
  SUNLinSolFreeEmpty(linear_solver);
  SUNMatDestroy(matrix);
  N_VDestroy(slope);
  N_VDestroy(state);
  SUNContext_Free(&context);
}

}  // namespace stanchion::solvers
