// A polynomial in a matrix whose diagonal is ones, which damps the errors of high energy.
#pragma once

#include "sparse/operator.hpp"

namespace stanchion::sparse {

// An upper bound, or for a symmetric matrix a close estimate from above. `like` is any vector that suits the matrix.
double spectral_radius(Device& device, const Operator& matrix, const Buffer& like, bool symmetric);

class Smoother {
 public:
  Smoother() = default;
  // Chebyshev's polynomial for the eigenvalues from `lowest` to `highest`. If they are equal, it is damped Jacobi.
  Smoother(int degree, double lowest, double highest);

  // Each step is one product. The two vectors take turns, and `x` ends at the one with the result.
  void from_zero(const Operator& matrix, const Buffer& b, const Buffer*& x, const Buffer*& spare) const;
  void improve(const Operator& matrix, const Buffer& b, const Buffer*& x, const Buffer*& spare) const;

 private:
  // x' = x + momentum (x - the x before) + step (b - A x)
  struct Step {
    double momentum;
    double step;
  };
  std::vector<Step> steps_;
};

}  // namespace stanchion::sparse
