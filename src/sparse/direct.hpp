// Sparse factors on the host: Cholesky's of a definite matrix, and Eigen's LU with pivoting of any other.
#pragma once

#include <memory>

#include "sparse/host_matrix.hpp"

namespace stanchion::sparse {

class Factors {
 public:
  Factors();
  ~Factors();

  // Keeps the ordering while the pattern stays the same. Returns false if the matrix is singular, for entries with
  // this relative error.
  bool factor(const HostMatrix& matrix, bool symmetric, double epsilon);
  void solve(std::span<double> x, bool transposed = false);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace stanchion::sparse
