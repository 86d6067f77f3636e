#include "io/stan_csv.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <utility>

#include "base/error.hpp"
#include "io/numbers.hpp"
#include "io/text_input.hpp"

namespace stanchion::io {
namespace {

constexpr size_t kFlushSize = size_t{1} << 16;

std::string_view trim(std::string_view text) {
  const size_t begin = text.find_first_not_of(" \t\r");
  if (begin == std::string_view::npos) return {};
  return text.substr(begin, text.find_last_not_of(" \t\r") + 1 - begin);
}

// Leaves the line unread, so that an error in it has the right place.
std::optional<std::string_view> peek_line(TextInput& input) {
  for (size_t searched = 0;;) {
    const std::string_view text = input.ahead(searched + 1);
    if (text.size() <= searched) return std::nullopt;
    const size_t end = text.find('\n', searched);
    if (end != std::string_view::npos) return text.substr(0, end);
    searched = text.size();
  }
}

void read_setting(std::string_view comment, CsvTable& table) {
  const size_t equals = comment.find('=');
  if (equals == std::string_view::npos) return;
  const std::string_view value = comment.substr(equals + 1);
  table.settings[std::string(trim(comment.substr(0, equals)))] = trim(value.substr(0, value.find("(Default)")));
}

// Other tools quote names, and spell CmdStan's a.1.2 as a[1,2].
std::vector<std::string> read_names(std::string_view line) {
  std::vector<std::string> names(1);
  bool in_brackets = false;
  bool in_quotes = false;
  for (const char c : line) {
    if (c == '"') {
      in_quotes = !in_quotes;
    } else if (c == '[' || c == ']') {
      in_brackets = c == '[';
      if (in_brackets) names.back() += '.';
    } else if (c == ',' && !in_brackets && !in_quotes) {
      names.emplace_back();
    } else if (c != ' ' || (in_quotes && !in_brackets)) {
      names.back() += c == ',' ? '.' : c;
    }
  }
  return names;
}

void read_row(std::string_view line, TextInput& input, CsvTable& table) {
  size_t at = 0;
  for (size_t column = 0; column < table.width; ++column) {
    while (at < line.size() && line[at] == ' ') ++at;  // CmdStan's Pathfinder writes ", ".
    const Number number = scan_number(line.substr(std::min(at, line.size())));
    const size_t end = at + number.length;
    const bool is_last = column + 1 == table.names.size();
    if (number.length == 0 || (is_last ? end != line.size() : end == line.size() || line[end] != ',')) {
      input.skip(std::min(end, line.size()));
      throw Error(input.locate(fmt::format("expected a row of {} numbers", table.names.size())));
    }
    table.values.push_back(number.value);
    at = end + 1;
  }
}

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

CsvTable read_csv(const std::filesystem::path& path, size_t max_columns) {
  TextInput input(path);
  CsvTable table;
  while (const auto whole_line = peek_line(input)) {
    const std::string_view line = trim(*whole_line);
    if (line.starts_with('#')) {
      if (table.names.empty()) read_setting(line.substr(1), table);
    } else if (!line.empty() && !table.names.empty()) {
      read_row(line, input, table);
    } else if (!line.empty()) {
      table.names = read_names(line);
      table.width = std::min(table.names.size(), max_columns);
    }
    input.skip(whole_line->size() + 1);
  }
  if (table.names.empty()) throw Error(fmt::format("'{}' has no line of column names", path.string()));
  return table;
}

}  // namespace stanchion::io
