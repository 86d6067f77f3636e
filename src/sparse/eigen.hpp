// A few eigenpairs of A x = lambda B x, for a symmetric A and a positive definite B.
#pragma once

#include "sparse/columns.hpp"
#include "sparse/solver.hpp"

namespace stanchion::sparse {

struct EigenOptions {
  int count = 6;
  // If set, the eigenvalues nearest to it, through sparse factors on the host. Otherwise the smallest.
  std::optional<double> shift;
  // Of |A x - lambda B x| / |lambda B x|, unless rounding errors allow no less. By default 1e-8, and 1e-4 in float32.
  std::optional<double> tolerance;
  int most_iterations = 1000;
  std::vector<Buffer> near_null_space;
  std::function<void()> poll;
};

struct Eigenpairs {
  std::vector<double> values;     // Rising.
  std::vector<double> residuals;  // |A x - lambda B x| / |B x|
  std::vector<Buffer> vectors;    // Orthonormal with respect to B.
  int iterations = 0;
};

// A null `b` is the identity. Rows of B that are zero must be coupled to no other in A. Throws SolveError unless every
// residual is small.
Eigenpairs find_eigenpairs(const Matrix& a, const Matrix* b, const EigenOptions& options);

}  // namespace stanchion::sparse
