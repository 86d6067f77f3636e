// Matrix Market files of real numbers.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace stanchion::io {

// Compressed rows. A row's entries are in the file's order, and duplicates are to be added up.
struct MarketMatrix {
  int rows = 0;
  int columns = 0;
  std::vector<int32_t> starts;
  std::vector<int32_t> indices;
  std::vector<double> values;

  std::vector<std::vector<double>> dense_columns() const;
};

// Reads coordinates or an array; real, integer or pattern entries; and general, symmetric or skew-symmetric matrices.
// Throws Error with the line if the file is malformed, or a value is not finite.
MarketMatrix read_matrix_market(const std::filesystem::path& path);

// An array with these columns, in the fewest digits that read back exactly.
std::string format_matrix_market(std::span<const std::vector<double>> columns);

}  // namespace stanchion::io
