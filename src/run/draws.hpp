// The draws of a fit, read back from its files.
#pragma once

#include <filesystem>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/stan_csv.hpp"

namespace stanchion::run {

inline constexpr size_t kAllColumns = std::numeric_limits<size_t>::max();

struct ChainDraws {
  ChainDraws() = default;
  // The table's settings "method" and "max_depth" matter, and with "save_warmup" also "num_warmup" and "thin".
  explicit ChainDraws(io::CsvTable table);
  ChainDraws(const std::filesystem::path& path, size_t max_columns);

  size_t size() const { return table.rows() - first_row; }
  double at(size_t draw, size_t column) const { return table.values[(first_row + draw) * table.width + column]; }
  std::string_view setting(const std::string& key) const;  // Empty if absent.
  size_t count_setting(const std::string& key, size_t otherwise) const;

  io::CsvTable table;
  size_t first_row = 0;  // After warm-up, or after the mean of a variational fit.
};

// The chains of a folder, or else the one file. Throws Error if there are none.
std::vector<std::filesystem::path> find_tables(const std::filesystem::path& fit);

struct Draws {
  // Reads the first `max_columns` columns. Throws Error if there are no draws.
  Draws(const std::filesystem::path& fit, size_t max_columns, int threads);
  // From memory. The chains must have the same columns.
  explicit Draws(std::vector<ChainDraws> given, const std::string& name = "the fit");

  const std::vector<std::string>& names() const { return chains[0].table.names; }
  size_t width() const { return chains[0].table.width; }
  std::optional<size_t> find(std::string_view name) const;
  std::vector<double> column(size_t index) const;  // One chain after another.

  std::vector<ChainDraws> chains;  // Those with draws.
  size_t length = 0;               // Of the shortest, to which the others are cut.
  bool unequal_chains = false;
};

// The variable that a column belongs to: "a" for "a.1.2".
std::string_view variable_of(std::string_view column);

}  // namespace stanchion::run
