// Sparse matrices on the host.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace stanchion::sparse {

// Compressed rows of single numbers.
struct HostMatrix {
  int rows = 0;
  int columns = 0;
  std::span<const int32_t> starts;
  std::span<const int32_t> indices;
  std::span<const double> values;
};

// The same, with its own memory.
struct HostEntries {
  int rows = 0;
  int columns = 0;
  std::vector<int32_t> starts;
  std::vector<int32_t> indices;
  std::vector<double> values;

  operator HostMatrix() const { return {rows, columns, starts, indices, values}; }  // NOLINT(*-explicit-*)
};

}  // namespace stanchion::sparse
