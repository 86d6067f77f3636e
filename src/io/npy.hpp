// Draws as a NumPy array of float64, a row for each. A text file beside it holds the comments and column names.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "io/stan_csv.hpp"

namespace stanchion::io {

constexpr int kBinaryDrawsVersion = 1;
constexpr const char* kBinaryDrawsSetting = "stanchion_draws_format";

// The header only ever counts whole rows that are in the file. Throws Error when a write fails.
class NpyWriter {
 public:
  // Goes on after the first `kept` bytes of the file, if that is given. Otherwise fails if the file exists.
  NpyWriter(const std::filesystem::path& path, size_t columns, std::optional<int64_t> kept);

  void row(std::span<const double> values);
  void flush();
  File& file() { return file_; }

 private:
  std::string header() const;

  File file_;
  size_t columns_;
  std::string pending_;
};

std::filesystem::path description_path(const std::filesystem::path& npy);

// Like read_csv, for a file of either format.
CsvTable read_draws(const std::filesystem::path& path, size_t max_columns);

}  // namespace stanchion::io
