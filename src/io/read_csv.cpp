// Reads a table of draws, from Stan or as R, pandas or a spreadsheet saves it.
#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "base/error.hpp"
#include "io/numbers.hpp"
#include "io/stan_csv.hpp"
#include "io/text_input.hpp"

namespace stanchion::io {
namespace {

constexpr size_t kLongestLine = size_t{1} << 29;

std::string_view trim(std::string_view text) {
  const size_t begin = text.find_first_not_of(" \t\r\n");
  if (begin == std::string_view::npos) return {};
  return text.substr(begin, text.find_last_not_of(" \t\r\n") + 1 - begin);
}

// With its line end, if it has one. Leaves it unread, so that an error in it has the right place.
std::string_view peek_line(TextInput& input) {
  for (size_t searched = 0;;) {
    const std::string_view text = input.ahead(searched + 1);
    if (text.size() <= searched) return text;
    const size_t end = text.find('\n', searched);
    if (end != std::string_view::npos) return text.substr(0, end + 1);
    if (text.find('\0', searched) != std::string_view::npos) return text;  // Binary, and perhaps endless.
    if (text.size() > kLongestLine)
      throw Error(input.locate(fmt::format("a line is longer than {} MiB", kLongestLine >> 20)));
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
std::vector<std::string> read_names(std::string_view line, char separator) {
  std::vector<std::string> names(1);
  bool in_brackets = false;
  bool in_quotes = false;
  for (const char c : line) {
    if (c == '"') {
      in_quotes = !in_quotes;
    } else if (c == '[' || c == ']') {
      in_brackets = c == '[';
      if (in_brackets) names.back() += '.';
    } else if (c == separator && !in_brackets && !in_quotes) {
      names.emplace_back();
    } else if ((c != ' ' && c != '\t') || (in_quotes && !in_brackets)) {
      names.back() += c == ',' ? '.' : c;
    }
  }
  return names;
}

// Passes over what may stand around a number. CmdStan's Pathfinder writes ", ".
size_t skip_padding(std::string_view line, size_t at, char separator) {
  while (at < line.size() && line[at] != separator && (line[at] == ' ' || line[at] == '"' || line[at] == '\t')) ++at;
  return at;
}

void read_row(std::string_view line, char separator, TextInput& input, CsvTable& table) {
  size_t at = 0;
  for (size_t column = 0; column < table.width; ++column) {
    at = skip_padding(line, at, separator);
    Number number = scan_number(line.substr(at));
    if (number.length == 0 && line.substr(at).starts_with("NA"))
      number = {std::numeric_limits<double>::quiet_NaN(), false, 2};
    const size_t end = skip_padding(line, at + number.length, separator);
    const bool is_last = column + 1 == table.names.size();
    if (number.length == 0 || (is_last ? end != line.size() : end == line.size() || line[end] != separator)) {
      input.skip(end);
      throw Error(input.locate(fmt::format("expected a row of {} numbers", table.names.size())));
    }
    table.values.push_back(number.value);
    at = end + 1;
  }
}

// These end with a comment, so a row without its line end was cut short.
bool ends_with_comment(const CsvTable& table) {
  const auto method = table.settings.find("method");
  return table.settings.contains("stanchion_version") || (method != table.settings.end() && method->second == "sample");
}

}  // namespace

CsvTable read_csv(const std::filesystem::path& path, size_t max_columns) {
  TextInput input(path);
  CsvTable table;
  char separator = ',';
  for (std::string_view whole; !(whole = peek_line(input)).empty(); input.skip(whole.size())) {
    if (!whole.ends_with('\n') && ends_with_comment(table)) break;
    const std::string_view line = trim(whole);
    if (line.starts_with('#')) {
      if (table.names.empty()) read_setting(line.substr(1), table);
    } else if (!line.empty() && !table.names.empty()) {
      read_row(line, separator, input, table);
    } else if (line.find('\0') != std::string_view::npos) {
      throw Error(fmt::format("'{}' is not a text file", path.string()));
    } else if (!line.empty()) {
      if (read_names(line, ',').size() == 1) separator = '\t';
      table.names = read_names(line, separator);
      table.width = std::min(table.names.size(), max_columns);
    }
  }
  if (table.names.empty()) throw Error(fmt::format("'{}' has no line of column names", path.string()));
  return table;
}

}  // namespace stanchion::io
