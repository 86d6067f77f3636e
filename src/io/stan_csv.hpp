// Stan's CSV format: comments, a line of column names, and a row for each draw.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/system.hpp"

namespace stanchion::io {

// Appends so many significant digits, or with 0 the shortest text that reads back as the same number; nan, inf or -inf
// if it is not finite.
void append_number(std::string& text, double value, int digits = 0);

// Writes whole lines only, so that an interrupted file stays readable. Throws Error when a write fails.
class CsvWriter {
 public:
  struct Options {
    std::optional<int64_t> kept;  // Goes on after so many bytes of the file.
    bool replace = false;         // Without either, the file must not exist.
    int digits = 0;               // As in append_number.
  };
  explicit CsvWriter(const std::filesystem::path& path) : CsvWriter(path, Options{{}, false, 0}) {}
  CsvWriter(const std::filesystem::path& path, const Options& options);

  // One line: control characters in `text` are written as \xNN.
  void comment(std::string_view text);
  void comment(std::string_view label, std::span<const double> values);
  void header(std::span<const std::string> names);
  void row(std::span<const double> values);
  void flush();
  void close();
  File& file() { return file_; }

 private:
  File file_;
  int digits_;
  std::string pending_;
};

struct CsvTable {
  std::map<std::string, std::string> settings;  // From the "key = value" comments above the names.
  std::vector<std::string> names;
  size_t width = 0;            // The columns that were read.
  std::vector<double> values;  // Row after row.

  size_t rows() const { return values.size() / width; }
};

// Reads the first `max_columns` columns. In a file from a sampler or from Stanchion, a last row without its line end
// was cut short, and is left out.
CsvTable read_csv(const std::filesystem::path& path, size_t max_columns);

}  // namespace stanchion::io
