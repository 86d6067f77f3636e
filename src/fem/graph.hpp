// Scalar expressions at a point of a cell. Equal expressions are one node, and each node follows its operands.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <span>
#include <string_view>
#include <vector>

namespace stanchion::fem {

enum class Operation : uint8_t {
  kLiteral,
  kConstant,     // The form's constant `source`.
  kReference,    // A table with one function.
  kCoordinate,   // A table's functions, weighted with a coordinate of the cell's vertices.
  kCoefficient,  // A table's functions, weighted with the dofs of coefficient `source`.
  kArgument,  // Each of a table's functions in turn. `source` is 0 for the test function and 1 for the trial function.
  kAdd,
  kMultiply,
  kDivide,
  kLess,
  kAtMost,
  kEqual,
  kAnd,
  kOr,
  kNot,
  kSelect,
  kAbs,
  kSqrt,
  kLibrary,  // kLibraryFunctions[source]
};

inline constexpr std::array<std::string_view, 14> kLibraryFunctions{
    "pow", "atan2", "exp", "log", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "erf"};

// Values of functions at points. A facet integral has a variant for each facet, and an interior one for each of its
// symmetries too. A table that is the same in all variants or at all points has one of them.
struct Table {
  int variants = 1;
  int points = 1;
  int functions = 1;
  std::vector<double> values{1};

  double at(int variant, int point, int function) const {
    return values[((variants > 1 ? variant : 0) * points + (points > 1 ? point : 0)) * functions + function];
  }
  auto operator<=>(const Table&) const = default;
};

struct Node {
  Operation operation = Operation::kLiteral;
  std::array<int, 3> operands{-1, -1, -1};
  double literal = 0;
  int source = 0;
  int component = 0;
  int side = 0;  // 1 is the second cell of an interior facet.
  int table = -1;

  auto operator<=>(const Node&) const = default;
};

class Graph {
 public:
  // Rounding errors around whole numbers are removed from the table.
  int add_table(Table table);
  int literal(double value);
  int terminal(Operation operation, int source, int component = 0, int side = 0, int table = -1);
  int apply(Operation operation, int a, int b = -1, int c = -1);
  // A name of kLibraryFunctions, or an operation's in lower case, as in "at_most". Throws Error for others.
  int apply(std::string_view name, int a, int b = -1, int c = -1);

  const Node& operator[](int node) const { return nodes_.at(node); }
  int size() const { return static_cast<int>(nodes_.size()); }
  const Table& table(int number) const { return tables_.at(number); }
  bool is_literal(int node, double value) const;
  bool varies(int node) const { return varies_.at(node); }  // From point to point.
  // Whether each node is one of these or feeds one.
  std::vector<bool> needed_by(std::span<const int> roots) const;

 private:
  int add(const Node& node);
  int power(int base, double exponent);

  std::vector<Node> nodes_;
  std::vector<bool> varies_;
  std::map<Node, int> known_;
  std::vector<Table> tables_;
};

// factor * test * trial, where the last two are kArgument nodes, or -1 in a form without them.
struct Term {
  int test = -1;
  int trial = -1;
  int factor = -1;
};

// Writes an expression that is linear in its arguments as a sum of terms.
std::vector<Term> factor_arguments(Graph& graph, int root);

}  // namespace stanchion::fem
