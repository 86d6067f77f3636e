#include "io/npy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <utility>

#include "base/error.hpp"

namespace stanchion::io {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr size_t kHeaderSize = 128;
constexpr size_t kFlushSize = size_t{1} << 16;
constexpr std::string_view kMagic("\x93NUMPY\x01\x00\x76\x00", 10);  // Version 1.0, then 118 more bytes of header.
constexpr std::string_view kBeforeRows = "{'descr': '<f8', 'fortran_order': False, 'shape': (";

std::string npy_header(size_t rows, size_t columns) {
  std::string header = fmt::format("{}{}{}, {}), }}", kMagic, kBeforeRows, rows, columns);
  header.resize(kHeaderSize - 1, ' ');
  return header + '\n';
}

CsvTable read_npy(const std::filesystem::path& path, size_t max_columns) {
  CsvTable table = read_csv(description_path(path), max_columns);
  if (const std::string& version = table.settings[kBinaryDrawsSetting];
      version != std::to_string(kBinaryDrawsVersion)) {
    throw Error(fmt::format("'{}' is in format version '{}', and this Stanchion reads version {}", path.string(),
                            version, kBinaryDrawsVersion));
  }
  File file(path, File::Mode::kRead);
  std::string header(kHeaderSize, '\0');
  file.read(header.data(), header.size());
  size_t rows = 0;
  std::from_chars(header.data() + kMagic.size() + kBeforeRows.size(), header.data() + header.size(), rows);
  if (header != npy_header(rows, table.names.size())) {
    throw Error(fmt::format("'{}' is not an array of draws with {} columns, as Stanchion writes them", path.string(),
                            table.names.size()));
  }
  std::vector<double> row(table.names.size());
  const size_t row_size = row.size() * sizeof(double);
  for (; rows > 0 && file.read(reinterpret_cast<char*>(row.data()), row_size) == row_size; --rows) {
    std::copy_n(row.begin(), table.width, std::back_inserter(table.values));
  }
  return table;
}

}  // namespace

NpyWriter::NpyWriter(const std::filesystem::path& path, size_t columns, std::optional<int64_t> kept)
    : file_(path, kept ? File::Mode::kUpdate : File::Mode::kCreate), columns_(columns) {
  if (kept) {
    file_.truncate(*kept);
    file_.overwrite_start(header());
  } else {
    file_.write(npy_header(0, columns));
  }
}

std::string NpyWriter::header() const {
  return npy_header((file_.position() - kHeaderSize) / (columns_ * sizeof(double)), columns_);
}

void NpyWriter::row(std::span<const double> values) {
  pending_.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
  if (pending_.size() >= kFlushSize) flush();
}

void NpyWriter::flush() {
  if (pending_.empty()) return;
  file_.write(std::exchange(pending_, {}));
  file_.overwrite_start(header());
}

std::filesystem::path description_path(const std::filesystem::path& npy) {
  return std::filesystem::path(npy).replace_extension(".txt");
}

CsvTable read_draws(const std::filesystem::path& path, size_t max_columns) {
  return path.extension() == ".npy" ? read_npy(path, max_columns) : read_csv(path, max_columns);
}

}  // namespace stanchion::io
