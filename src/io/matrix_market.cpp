#include "io/matrix_market.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/error.hpp"
#include "base/memory.hpp"
#include "io/numbers.hpp"
#include "io/text_input.hpp"

namespace stanchion::io {
namespace {

constexpr int64_t kMost = std::numeric_limits<int32_t>::max() - 1;

class Reader {
 public:
  explicit Reader(const std::filesystem::path& path) : input_(path) {}

  MarketMatrix read() {
    read_banner();
    if (!find_line()) fail("the file ends before the size of the matrix");
    rows_ = static_cast<int>(integer("the number of rows", 0, kMost));
    columns_ = vector_ ? 1 : static_cast<int>(integer("the number of columns", 0, kMost));
    if (mirror_ != 0 && rows_ != columns_) fail("a matrix with a symmetry must be square");
    const int64_t triangle = int64_t{rows_} * (rows_ + mirror_) / 2;
    promised_ = !array_        ? integer("the number of entries", 0, kMost)
                : mirror_ != 0 ? triangle
                               : int64_t{rows_} * columns_;
    end_line();
    array_ ? read_array() : read_coordinates();
    if (find_line()) fail(fmt::format("there are more than the {} entries that the file announces", promised_));
    return compress();
  }

 private:
  struct Entry {
    int32_t row;
    int32_t column;
    double value;
  };

  [[noreturn]] void fail(std::string_view message) { throw Error(input_.locate(message)); }

  static bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }

  // The next on this line, unread. Empty at the line's end.
  std::string_view word() {
    constexpr size_t kLongest = 1024;  // The format's limit on a line.
    while (is_blank(input_.peek())) input_.skip(1);
    const std::string_view text = input_.ahead(kLongest).substr(0, kLongest);
    return {text.begin(), std::ranges::find_if(text, [](char c) { return is_blank(c) || c == '\n'; })};
  }

  [[noreturn]] void unexpected(std::string_view wanted) {
    std::string found(word().substr(0, 40));
    std::ranges::replace_if(found, [](char c) { return c < ' ' || c > '~'; }, '?');
    fail(fmt::format("expected {}, but found {}", wanted, found.empty() ? "the end of the line" : "'" + found + "'"));
  }

  void end_line() {
    if (!word().empty() && input_.peek() != '%') unexpected("the end of the line");
    while (!input_.at_end() && input_.take() != '\n') {
    }
  }

  // Passes comments and blank lines.
  bool find_line() {
    for (; word().empty() || input_.peek() == '%'; end_line()) {
      if (input_.at_end()) return false;
    }
    return true;
  }

  size_t keyword(std::initializer_list<std::string_view> choices, std::string_view wanted) {
    std::string text(word());
    for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    const auto found = std::ranges::find(choices, text);
    if (text == "complex") fail("complex matrices are not supported");
    if (found == choices.end()) unexpected(wanted);
    input_.skip(text.size());
    return found - choices.begin();
  }

  void read_banner() {
    if (input_.ahead(2).starts_with("\x1F\x8B")) fail("the file is compressed: unpack it with gunzip first");
    while (word().empty() && !input_.at_end()) end_line();
    keyword({"%%matrixmarket", "%matrixmarket"}, "a Matrix Market file, which starts with %%MatrixMarket");
    vector_ = keyword({"matrix", "vector"}, "'matrix' or 'vector'") == 1;
    array_ = keyword({"coordinate", "array"}, "'coordinate' or 'array'") == 1;
    pattern_ =
        keyword({"pattern", "real", "double", "integer", "unsigned-integer"}, "'real', 'integer' or 'pattern'") == 0;
    if (array_ && pattern_) fail("an array cannot be a pattern");
    const size_t symmetry =
        keyword({"general", "skew-symmetric", "symmetric", "hermitian"}, "'general', 'symmetric' or 'skew-symmetric'");
    mirror_ = symmetry == 0 ? 0 : symmetry == 1 ? -1 : 1;
    end_line();
  }

  int64_t integer(std::string_view what, int64_t least, int64_t most) {
    const std::string_view text = word();
    int64_t number = 0;
    const auto [end, error] = std::from_chars(text.begin() + text.starts_with('+'), text.end(), number);
    if (error != std::errc() || end != text.end() || number < least || number > most) {
      unexpected(fmt::format("{}, from {} to {}", what, least, most));
    }
    input_.skip(text.size());
    return number;
  }

  double real() {
    const std::string_view text = word();
    Number number = scan_number(text);
    if (number.length < text.size() && (text[number.length] == 'D' || text[number.length] == 'd')) {
      std::string fortran(text);
      fortran[number.length] = 'e';
      number = scan_number(fortran);
    }
    if (text.empty() || number.length != text.size() || !std::isfinite(number.value)) unexpected("a finite number");
    input_.skip(text.size());
    return number.value;
  }

  void find_entry() {
    if (!find_line()) fail(fmt::format("the file ends after {} of its {} entries", read_, promised_));
    ++read_;
  }

  void add(int row, int column, double value) {
    if (std::ssize(entries_) >= kMost) fail("the matrix has too many entries: 2^31 is the limit");
    entries_.push_back({row, column, value});
    if (mirror_ != 0 && row != column) entries_.push_back({column, row, mirror_ * value});
  }

  void read_array() {
    for (int column = 0; column < columns_ && read_ < promised_; ++column) {
      for (int row = mirror_ == 0 ? 0 : column + (mirror_ < 0); row < rows_; ++row) {
        find_entry();
        if (const double value = real(); value != 0) add(row, column, value);
        end_line();
      }
    }
  }

  void read_coordinates() {
    bool below = false;
    bool above = false;
    while (read_ < promised_) {
      find_entry();
      const int row = static_cast<int>(integer("a row", 1, rows_)) - 1;
      const int column = vector_ ? 0 : static_cast<int>(integer("a column", 1, columns_)) - 1;
      const double value = pattern_ ? 1 : real();
      below = below || row > column;
      above = above || row < column;
      // Mirroring a whole matrix would silently double it.
      if (mirror_ != 0 && below && above)
        fail("a matrix with a symmetry lists one triangle, but this has entries in both");
      if (mirror_ < 0 && row == column && value != 0) fail("a skew-symmetric matrix has only zeros on its diagonal");
      add(row, column, value);
      end_line();
    }
  }

  MarketMatrix compress() const {
    constexpr double kLeastBytesInRow = 48;  // For any use of the matrix.
    require_memory(kLeastBytesInRow * rows_, fmt::format("a matrix of {} rows", rows_));
    MarketMatrix matrix{rows_, columns_, std::vector<int32_t>(rows_ + size_t{1}), std::vector<int32_t>(entries_.size()),
                        std::vector<double>(entries_.size())};
    for (const Entry& entry : entries_) ++matrix.starts[entry.row];
    std::partial_sum(matrix.starts.begin(), matrix.starts.end(), matrix.starts.begin());
    for (auto entry = entries_.rbegin(); entry != entries_.rend(); ++entry) {
      const int32_t at = --matrix.starts[entry->row];
      matrix.indices[at] = entry->column;
      matrix.values[at] = entry->value;
    }
    return matrix;
  }

  TextInput input_;
  bool vector_ = false;
  bool array_ = false;
  bool pattern_ = false;
  int mirror_ = 0;  // The factor from one triangle to the other.
  int rows_ = 0;
  int columns_ = 0;
  int64_t promised_ = 0;
  int64_t read_ = 0;
  std::vector<Entry> entries_;
};

}  // namespace

std::vector<std::vector<double>> MarketMatrix::dense_columns() const {
  require_memory(sizeof(double) * (rows + 4.0) * columns, fmt::format("a dense matrix of {} x {}", rows, columns));
  std::vector<std::vector<double>> dense(columns, std::vector<double>(rows));
  for (int row = 0; row < rows; ++row) {
    for (int at = starts[row]; at < starts[row + 1]; ++at) dense[indices[at]][row] += values[at];
  }
  return dense;
}

MarketMatrix read_matrix_market(const std::filesystem::path& path) { return Reader(path).read(); }

std::string format_matrix_market(std::span<const std::vector<double>> columns) {
  std::string text = fmt::format("%%MatrixMarket matrix array real general\n{} {}\n",
                                 columns.empty() ? 0 : columns[0].size(), columns.size());
  for (const std::vector<double>& column : columns) {
    for (const double value : column) fmt::format_to(std::back_inserter(text), "{}\n", value);
  }
  return text;
}

}  // namespace stanchion::io
