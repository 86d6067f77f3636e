#include "io/stan_csv.hpp"

#include <fmt/compile.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <utility>

namespace stanchion::io {
namespace {

constexpr size_t kFlushSize = size_t{1} << 16;

}  // namespace

void append_number(std::string& text, double value, int digits) {
  if (std::isnan(value)) {
    text += "nan";
    return;
  }
  constexpr int kMostDigits = 24;
  std::array<char, kMostDigits + 16> buffer;
  char* const begin = buffer.data();
  const char* end = digits > 0 ? std::to_chars(begin, begin + buffer.size(), value, std::chars_format::general,
                                               std::min(digits, kMostDigits))
                                     .ptr
                               : fmt::format_to(begin, FMT_COMPILE("{}"), value);
  text.append(begin, end - begin);
}

CsvWriter::CsvWriter(const std::filesystem::path& path, const Options& options)
    : file_(path, options.kept      ? File::Mode::kUpdate
                  : options.replace ? File::Mode::kReplace
                                    : File::Mode::kCreate),
      digits_(options.digits) {
  if (options.kept) file_.truncate(*options.kept);
}

void CsvWriter::comment(std::string_view label, std::span<const double> values) {
  std::string text(label);
  for (const double& value : values) {
    if (&value != values.data()) text += ", ";
    append_number(text, value, digits_);
  }
  comment(text);
}

void CsvWriter::comment(std::string_view text) {
  pending_ += "# ";
  for (const char c : text) {
    if (static_cast<unsigned char>(c) < ' ') {
      pending_ += fmt::format("\\x{:02x}", static_cast<int>(c));
    } else {
      pending_ += c;
    }
  }
  pending_ += '\n';
}

void CsvWriter::header(std::span<const std::string> names) { pending_ += fmt::format("{}\n", fmt::join(names, ",")); }

void CsvWriter::row(std::span<const double> values) {
  for (const double value : values) {
    append_number(pending_, value, digits_);
    pending_ += ',';
  }
  if (values.empty()) return;
  pending_.back() = '\n';
  if (pending_.size() >= kFlushSize) flush();
}

// A failed write may have left part of a row, so it is never tried again.
void CsvWriter::flush() { file_.write(std::exchange(pending_, {})); }

void CsvWriter::close() {
  flush();
  file_.close();
}

}  // namespace stanchion::io
