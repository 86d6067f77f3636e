// The multifrontal Cholesky factor of a sparse definite matrix, on one thread of the host.
#pragma once

#include "linalg/tiles.hpp"
#include "sparse/fronts.hpp"

namespace stanchion::sparse {

class Cholesky {
 public:
  // Takes all the memory that factoring and solving will need. Throws Error if the machine has too little.
  explicit Cholesky(Fronts plan);

  // For values in the plan's pattern. Returns false unless the matrix is positive or negative definite.
  bool factor(std::span<const double> values);
  double smallest_pivot() const;
  void solve(std::span<double> x);

 private:
  // Each has spare rows, as the kernel takes whole vectors. A panel's are zeros.
  struct Storage {
    linalg::View panel;
    linalg::View update;  // The lower triangle that the front's subtree takes from the rest of the matrix.
  };

  bool eliminate(size_t number, std::span<const double> values);
  void substitute_forwards();
  void substitute_backwards();

  Fronts plan_;
  linalg::TileKernel kernel_ = linalg::tile_kernels().front();
  std::vector<Storage> storage_;
  std::vector<double> panels_, updates_;
  std::vector<double> reciprocals_;  // Of the factor's diagonal.
  std::vector<double> solution_, gathered_;
  double sign_ = 1;
};

}  // namespace stanchion::sparse
