// The part of R's dump format that holds numbers: scalars, c(...), a:b, integer(n) and structure(..., .Dim = ...).
#include <fmt/core.h>

#include <cctype>
#include <limits>

#include "base/error.hpp"
#include "io/formats.hpp"
#include "io/numbers.hpp"

namespace stanchion::io {
namespace {

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '.' || c == '_'; }
bool is_quote(char c) { return c == '"' || c == '\'' || c == '`'; }

class DumpReader {
 public:
  explicit DumpReader(TextInput& input) : input_(input) {}

  Data read() {
    Data data;
    for (skip_space(); !input_.at_end(); skip_space()) {
      if (accept(";")) continue;
      name_ = is_quote(input_.peek()) ? quoted() : word();
      if (name_.empty()) fail("expected a variable's name");
      if (!accept("<-") && !accept("=")) fail(fmt::format("expected <- after '{}'", name_));
      problem_.clear();
      if (data.contains(name_)) refuse("is given twice");
      Array array = value();
      data[name_] = problem_.empty() ? std::move(array) : Array{.problem = problem_};
    }
    return data;
  }

 private:
  [[noreturn]] void fail(std::string_view reason) {
    throw Error(input_.locate(fmt::format("invalid R dump: {}", reason)));
  }

  void refuse(std::string_view reason) {
    if (problem_.empty()) problem_ = input_.locate(fmt::format("'{}' {}", name_, reason));
  }

  void skip_space() {
    for (bool comment = false; !input_.at_end(); input_.take()) {
      const char c = input_.peek();
      comment = c == '#' || (comment && c != '\n');
      if (!comment && !std::isspace(static_cast<unsigned char>(c))) return;
    }
  }

  bool accept(std::string_view token) {
    skip_space();
    if (!input_.ahead(token.size()).starts_with(token)) return false;
    input_.skip(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(fmt::format("expected '{}' in the value of '{}'", token, name_));
  }

  bool accept_call(std::string_view function) {
    skip_space();
    const std::string_view text = input_.ahead(64);
    const size_t next = text.find_first_not_of(" \t", function.size());
    if (!text.starts_with(function) || next == std::string_view::npos || text[next] != '(') return false;
    input_.skip(next + 1);
    return true;
  }

  std::string word() {
    std::string text;
    while (is_word_character(input_.peek())) text += input_.take();
    return text;
  }

  std::string quoted() {
    const char quote = input_.take();
    std::string text;
    for (char c = input_.take(); c != quote; c = input_.take()) {
      if (input_.at_end()) fail("a string is not closed");
      text += c == '\\' ? input_.take() : c;
    }
    return text;
  }

  // Passes over a string, a name or a call, up to whatever ends it.
  void skip_expression() {
    skip_space();
    const uint64_t begin = input_.offset();
    for (int64_t depth = 0;;) {
      const char c = input_.peek();
      if (depth == 0 && (input_.at_end() || c == ',' || c == ')' || c == ';' || c == '\n')) break;
      if (input_.at_end()) fail(fmt::format("the value of '{}' is not closed", name_));
      depth += static_cast<int>(c == '(') - static_cast<int>(c == ')');
      if (is_quote(c)) {
        quoted();
      } else {
        input_.take();
      }
    }
    if (input_.offset() == begin) fail(fmt::format("expected a value in '{}'", name_));
  }

  Number number() {
    constexpr size_t kLongestNumber = 2048;
    skip_space();
    const std::string_view text = input_.ahead(kLongestNumber);
    const Number number = scan_number(text);
    size_t end = number.length;
    end += end > 0 && end < text.size() && text[end] == 'L';
    if (end > 0 && (end == text.size() || !is_word_character(text[end]))) {
      input_.skip(end);
      return number;
    }
    refuse(text.starts_with("NA") ? "holds NA, not a number" : "holds something other than numbers");
    skip_expression();
    return {};
  }

  // A number or a range. Says whether it was a range.
  bool add_element(NumberList& numbers) {
    const Number first = number();
    if (!accept(":")) {
      numbers.push(first);
      return false;
    }
    const Number last = number();
    if (!first.is_int || !last.is_int) refuse("has a range whose ends are not whole numbers");
    const double step = first.value <= last.value ? 1 : -1;
    for (Number at = first; problem_.empty() && at.value != last.value + step; at.value += step) numbers.push(at);
    return true;
  }

  // Returns the dimensions.
  std::vector<int64_t> add_sequence(NumberList& numbers) {
    const bool integers = accept_call("integer");
    if (integers || accept_call("double") || accept_call("numeric")) {
      const Number size = number();
      if (!size.is_int || size.value < 0) refuse("has a length that is not a count");
      while (problem_.empty() && static_cast<double>(numbers.size()) < size.value) numbers.push({0, integers});
      expect(")");
    } else if (!accept_call("c")) {
      if (!add_element(numbers)) return {};
    } else if (!accept(")")) {
      do {
        add_element(numbers);
      } while (accept(","));
      expect(")");
    }
    return {static_cast<int64_t>(numbers.size())};
  }

  std::vector<int64_t> dimensions(size_t size) {
    NumberList numbers;
    add_sequence(numbers);
    const Array array = numbers.release({}, NumberList::Order::kFirstIndexFastest);
    double product = 1;
    for (const int32_t dim : array.ints) product *= dim < 0 ? std::numeric_limits<double>::quiet_NaN() : dim;
    if (!array.is_int || product != static_cast<double>(size)) {
      refuse(fmt::format("has dimensions that do not fit its {} values", size));
    }
    return {array.ints.begin(), array.ints.end()};
  }

  Array value() {
    NumberList numbers;
    const bool has_attributes = accept_call("structure");
    std::vector<int64_t> dims = add_sequence(numbers);
    while (has_attributes && accept(",")) {
      skip_space();
      const std::string attribute = word();
      expect("=");
      if (attribute == ".Dim" || attribute == "dim") {
        dims = dimensions(numbers.size());
      } else {
        skip_expression();
      }
    }
    if (has_attributes) expect(")");
    return numbers.release(std::move(dims), NumberList::Order::kFirstIndexFastest);
  }

  TextInput& input_;
  std::string name_;
  std::string problem_;
};

}  // namespace

Data parse_rdump(TextInput& input) { return DumpReader(input).read(); }

}  // namespace stanchion::io
