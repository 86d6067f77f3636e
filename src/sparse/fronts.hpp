// The plan of a multifrontal Cholesky factorisation, which depends on the matrix's pattern alone.
#pragma once

#include "sparse/host_matrix.hpp"

namespace stanchion::sparse {

// Neighbouring columns of the factor, as one dense panel. Rows and columns count in the order of elimination.
struct Front {
  int first = 0;
  int columns = 0;
  int parent = -1;
  std::vector<int32_t> children;
  std::vector<int32_t> rows;       // Those below the diagonal block.
  std::vector<int32_t> in_parent;  // Where each of them is among the parent's columns and then its rows.

  // An entry of the matrix, and its place in the panel.
  struct Entry {
    int32_t source, row, column;
  };
  std::vector<Entry> entries;
};

struct Fronts {
  std::vector<int32_t> order;  // The unknowns, as they are eliminated.
  std::vector<Front> fronts;   // Each follows those of its subtree.
};

// Reads the pattern from the diagonal to the right. `order` is one that keeps the fill small.
Fronts plan_fronts(const HostMatrix& pattern, std::span<const int32_t> order);

}  // namespace stanchion::sparse
