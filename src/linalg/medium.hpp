// Dense algebra on matrices that fit the cache, where BLAS spends much of its time packing its operands.
#pragma once

#include <vector>

#include "ir/runtime.hpp"
#include "linalg/tiles.hpp"

namespace stanchion::linalg {

// The first n columns of a Cholesky factor with m rows, in place. Each column has kRowStep - 1 spare rows. Returns 0,
// or the first pivot that is not positive, from 1.
int factor_columns(TileKernel kernel, View l, int m, int n);

// Its working memory only grows. The square matrices have the row stride 1, and only their lower triangles are read.
class MediumDense : public ir::RoutineState {
 public:
  explicit MediumDense(TileKernel kernel = tile_kernels().front()) : kernel_(kernel) {}

  // C = A B, with m rows, n columns and the inner size k.
  void multiply(View c, View a, View b, int m, int n, int k);
  // X = X L^-1 or X L^-T, for an m by n matrix X.
  void solve_on_right(View x, View l, bool transposed, int m, int n);
  // Overwrites the lower triangle with its factor. Returns 0, or the first pivot that is not positive, from 1.
  int cholesky(View a, int n);
  // Overwrites the lower triangle of a factor with that of (L L')^-1.
  void cholesky_inverse(View l, int n);
  // Turns the adjoint of L into that of the lower triangle of L L', with zeros above it.
  void cholesky_adjoint(View adjoint, View l, int n);

 private:
  View padded(std::vector<double>& storage, int m, int n);
  void pull_back(View s, View l, int n);

  TileKernel kernel_;
  std::vector<double> operand_, result_;
};

}  // namespace stanchion::linalg
