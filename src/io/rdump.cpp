// The part of R's dump format that holds numbers: scalars, c(...), a:b, integer(n) and structure(..., .Dim = ...).
#include <fmt/core.h>

#include <cmath>
#include <limits>

#include "base/error.hpp"
#include "io/formats.hpp"
#include "io/numbers.hpp"

namespace stanchion::io {
namespace {

constexpr double kMostImpliedNumbers = 1e8;  // A few bytes such as 1:2000000000 must not fill the memory.

// R's names may have accents.
bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.' || c == '_' ||
         static_cast<unsigned char>(c) >= 0x80;
}
bool is_quote(char c) { return c == '"' || c == '\'' || c == '`'; }

class DumpReader {
 public:
  explicit DumpReader(TextInput& input) : input_(input) {}

  Data read() {
    Data data;
    for (skip_space(); !input_.at_end(); skip_space()) {
      if (accept(";")) continue;
      name_ = name();
      if (name_.empty()) fail("expected a variable's name");
      if (!accept("<-") && !accept("=")) fail(fmt::format("expected <- after '{}'", name_));
      problem_.clear();
      if (data.contains(name_)) refuse(kGivenTwice);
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
      if (!comment && c != ' ' && (c < '\t' || c > '\r')) return;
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

  std::string name() { return is_quote(input_.peek()) ? quoted() : word(); }

  std::string quoted() {
    const char quote = input_.take();
    std::string text;
    for (;;) {
      if (input_.at_end()) fail("a string is not closed");
      const char c = input_.take();
      if (c == quote) break;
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
    if (text.starts_with("NA")) refuse(fmt::format("holds NA, not a number. {}", kMissingValueAdvice));
    if (text.starts_with("TRUE") || text.starts_with("FALSE")) refuse("holds TRUE or FALSE. Write 1 or 0");
    refuse("holds something other than numbers");
    skip_expression();
    return {};
  }

  // Passes over the "a =" of c(a = 1), which named vectors have.
  void skip_label() {
    constexpr size_t kLongestLabel = 256;
    skip_space();
    const std::string_view text = input_.ahead(kLongestLabel).substr(0, kLongestLabel);
    size_t end = 0;
    while (end < text.size() && is_word_character(text[end])) ++end;
    if (end == 0 && !text.empty() && is_quote(text[0])) end = text.find(text[0], 1) + 1;
    end = text.find_first_not_of(' ', end);
    if (end != std::string_view::npos && text[end] == '=') input_.skip(end + 1);
  }

  void imply(double count) {
    if (!problem_.empty() || (implied_ += count) <= kMostImpliedNumbers) return;
    implied_ -= count;
    refuse(fmt::format("has ranges or zeros that bring the file past {:.0f} such numbers. Write them out",
                       kMostImpliedNumbers));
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
    imply(std::abs(last.value - first.value) + 1);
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
      imply(size.value);
      while (problem_.empty() && static_cast<double>(numbers.size()) < size.value) numbers.push({0, integers});
      expect(")");
    } else if (!accept_call("c")) {
      if (!add_element(numbers)) return {};
    } else if (!accept(")")) {
      do {
        skip_label();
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
      const std::string attribute = name();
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
  double implied_ = 0;
};

}  // namespace

Data parse_rdump(TextInput& input) { return DumpReader(input).read(); }

}  // namespace stanchion::io
