// Normal approximations to a posterior, on the unconstrained scale.
#pragma once

#include <optional>

#include "base/random.hpp"
#include "inference/density.hpp"

namespace stanchion::inference {

struct Gaussian {
  struct Draw {
    Vector position;
    double log_kernel;  // The log density less its value at the mean.
  };

  Vector mean;
  std::function<void(Vector&)> scale;  // Multiplies by a square root of the covariance.
  double log_determinant = 0;          // Of that root.

  Draw draw(Random& random) const;
  double log_density_at_mean() const;
};

Vector standard_normals(size_t size, Random& random);

// The Cholesky factor L of a precision matrix.
class PrecisionFactor {
 public:
  // Of the matrix with `shift` added to its diagonal. Nothing unless that is positive definite.
  static std::optional<PrecisionFactor> of(const std::vector<Vector>& matrix, double shift = 0);

  Vector solve(Vector right_side) const;
  Gaussian gaussian(Vector mean) const;

 private:
  void divide_by_transpose(Vector& x) const;

  std::vector<Vector> rows_;
};

}  // namespace stanchion::inference
