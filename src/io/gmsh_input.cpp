#include "io/gmsh_input.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <utility>

#include "base/error.hpp"
#include "io/numbers.hpp"

namespace stanchion::io {
namespace {

constexpr size_t kLongestWord = 256;

bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }

}  // namespace

void GmshInput::become_binary(int size_bytes) {
  binary_ = true;
  size_bytes_ = size_bytes;
  const auto one = static_cast<uint32_t>(bits(4, "the number 1"));
  swapped_ = std::byteswap(one) == 1;
  if (one != 1 && !swapped_) fail("the file says that it is binary, but lacks the number 1 that starts such a file");
}

std::string_view GmshInput::word() {
  input_.skip(std::exchange(pending_, 0));
  while (is_blank(input_.peek())) input_.skip(1);
  const std::string_view text = input_.ahead(kLongestWord).substr(0, kLongestWord);
  return {text.begin(), std::ranges::find_if(text, [](char c) { return is_blank(c) || c == '\n'; })};
}

bool GmshInput::find_line() {
  while (word().empty() && !input_.at_end()) input_.skip(1);
  return !input_.at_end();
}

std::string GmshInput::rest_of_line() {
  word();
  std::string text;
  while (!input_.at_end() && input_.peek() != '\n') text += input_.take();
  while (!text.empty() && is_blank(text.back())) text.pop_back();
  return text;
}

void GmshInput::end_line() {
  if (!word().empty()) unexpected("the end of the line");
  input_.take();
}

int64_t GmshInput::text_integer(std::string_view what, int64_t least, int64_t most) {
  const std::string_view text = word();
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) unexpected(what);
  pending_ = text.size();
  return in_range(value, what, least, most);
}

void GmshInput::end_section(std::string_view name) {
  const std::string end = fmt::format("$End{}", name);
  if (!find_line() || word() != end) unexpected(end);
  pending_ = end.size();
  end_line();
}

void GmshInput::skip_section(std::string_view name) {
  const std::string end = fmt::format("$End{}", name);
  while (!input_.at_end() && !input_.ahead(end.size()).starts_with(end)) input_.skip(1);
  end_section(name);
}

void GmshInput::begin_record() {
  if (!binary_) find_line();
}

void GmshInput::end_record() {
  if (!binary_) end_line();
}

int GmshInput::integer(std::string_view what, int least, int most) {
  return static_cast<int>(binary_ ? in_range(static_cast<int32_t>(bits(4, what)), what, least, most)
                                  : text_integer(what, least, most));
}

int64_t GmshInput::size(std::string_view what, int64_t most) {
  return binary_ ? in_range(static_cast<int64_t>(bits(size_bytes_, what)), what, 0, most) : text_integer(what, 0, most);
}

double GmshInput::real(std::string_view what) {
  if (binary_) return std::bit_cast<double>(bits(8, what));
  const std::string_view text = word();
  const Number number = scan_number(text);
  if (text.empty() || number.length != text.size()) unexpected(what);
  pending_ = text.size();
  return number.value;
}

void GmshInput::fail(std::string_view message) {
  throw Error(binary_ ? fmt::format("{} ({}, byte {})", message, path_, input_.offset()) : input_.locate(message));
}

void GmshInput::unexpected(std::string_view wanted) {
  std::string found(word().substr(0, 40));
  std::ranges::replace_if(found, [](char c) { return c < ' ' || c > '~'; }, '?');
  const char* nothing = input_.at_end() ? "the end of the file" : "the end of the line";
  fail(fmt::format("expected {}, but found {}", wanted, found.empty() ? nothing : "'" + found + "'"));
}

uint64_t GmshInput::bits(size_t bytes, std::string_view what) {
  input_.skip(std::exchange(pending_, 0));
  const std::string_view data = input_.ahead(bytes);
  if (data.size() < bytes) fail(fmt::format("expected {}, but found the end of the file", what));
  uint64_t value = 0;
  for (size_t k = 0; k < bytes; ++k) value = value << 8 | static_cast<uint8_t>(data[swapped_ ? k : bytes - 1 - k]);
  pending_ = bytes;
  return value;
}

int64_t GmshInput::in_range(int64_t value, std::string_view what, int64_t least, int64_t most) {
  if (value >= least && value <= most) return value;
  fail(fmt::format("{} is {}, but must be at {} {}", what, value, value < least ? "least" : "most",
                   value < least ? least : most));
}

}  // namespace stanchion::io
