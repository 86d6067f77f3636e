// Small dense matrices on the host, in column order.
#pragma once

#include <cstddef>
#include <vector>

namespace stanchion::sparse {

struct Dense {
  Dense(int rows, int columns) : rows(rows), columns(columns), values(static_cast<size_t>(rows) * columns) {}
  double& operator()(int row, int column) { return values[static_cast<size_t>(column) * rows + row]; }
  double operator()(int row, int column) const { return values[static_cast<size_t>(column) * rows + row]; }

  int rows;
  int columns;
  std::vector<double> values;
};

Dense product(const Dense& a, const Dense& b);
Dense transposed(const Dense& a);

// The inverse of the part that complete pivoting keeps, with zeros elsewhere. Pivots below this share of the largest
// count as zero.
Dense generalized_inverse(const Dense& a, double negligible);

struct Spectrum {
  std::vector<double> values;  // Rising.
  Dense vectors;
};

// Of the symmetric part.
Spectrum symmetric_spectrum(const Dense& a);

// For vectors S with this Gram matrix, a T such that the columns of S T are orthonormal. It leaves out directions whose
// squared length is negligible, once each vector is scaled to length 1.
Dense orthonormalizer(const Dense& gram, double negligible);

}  // namespace stanchion::sparse
