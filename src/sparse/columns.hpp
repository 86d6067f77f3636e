// Vectors of one size in one buffer, and products of such blocks with small matrices.
#pragma once

#include "sparse/dense.hpp"
#include "sparse/vectors.hpp"

namespace stanchion::sparse {

struct Columns {
  Columns() = default;
  Columns(Device& device, int rows, int count);  // Zeros.

  Buffer operator[](int column) const { return all.part(column * stride, rows); }
  Columns range(int first, int size) const;

  Buffer all;
  int rows = 0;
  int count = 0;
  int stride = 0;
};

// A' B
Dense inner_products(Device& device, const Columns& a, const Columns& b);
// Y = A C, or Y += A C. They must not overlap.
void mix(Device& device, const Columns& y, const Columns& a, const Dense& c, bool adds = false);

}  // namespace stanchion::sparse
