// Groups the nodes of a matrix's graph into the nodes of a coarser one.
#pragma once

#include "sparse/csr.hpp"

namespace stanchion::sparse {

// The strong couplings of each row, and its diagonal. `scale` is |diagonal|^-1/2, and `sign` that of the diagonal.
// A scalar matrix with one near-null vector keeps its values, and the diagonal takes up the weak ones so that the
// product with that vector stays the same. Otherwise each value is the norm of a scaled block.
Csr strong_couplings(Device& device, const Csr& matrix, const Buffer& scale, int sign, const Buffer& near_null);

struct Aggregates {
  Buffer of_node;  // -1 for a node without strong couplings, which the smoother alone can solve for.
  int count = 0;
};

// Each has a root, and no two roots are within two couplings of each other. The result does not depend on the order in
// which threads run.
Aggregates aggregate(Device& device, const Csr& strong);

}  // namespace stanchion::sparse
