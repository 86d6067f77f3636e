#include "fem/graph.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"

namespace stanchion::fem {
namespace {

using enum Operation;

constexpr double kRounding = 1e-13;

// Keeps only the first of each group of `count` blocks, if the others repeat it.
void drop_repeats(std::vector<double>& values, int& count, size_t block) {
  std::vector<double> kept;
  for (size_t at = 0; at < values.size(); ++at) {
    const size_t first = at - at % (count * block) + at % block;
    if (std::abs(values[at] - values[first]) > kRounding) return;
    if (at == first) kept.push_back(values[at]);
  }
  values = std::move(kept);
  count = 1;
}

}  // namespace

int Graph::add_table(Table table) {
  for (double& value : table.values) {
    if (std::abs(value - std::round(value)) < kRounding) value = std::round(value);
  }
  drop_repeats(table.values, table.points, table.functions);
  drop_repeats(table.values, table.variants, static_cast<size_t>(table.points) * table.functions);
  const auto number = std::ranges::find(tables_, table) - tables_.begin();
  if (number == std::ssize(tables_)) tables_.push_back(std::move(table));
  return static_cast<int>(number);
}

int Graph::add(const Node& node) {
  const auto [known, is_new] = known_.try_emplace(node, size());
  if (is_new) {
    const auto varies = [&](int operand) { return operand >= 0 && varies_.at(operand); };
    varies_.push_back((node.table >= 0 && table(node.table).points > 1) || std::ranges::any_of(node.operands, varies));
    nodes_.push_back(node);
  }
  return known->second;
}

int Graph::literal(double value) {
  if (std::isnan(value)) throw Error("the form has a number that is NaN");
  return add({.literal = value});
}

int Graph::terminal(Operation operation, int source, int component, int side, int table_number) {
  if (table_number >= 0) {
    const std::vector<double>& values = table(table_number).values;
    if (std::ranges::count(values, 0) == std::ssize(values)) return literal(0);
    if (operation == kReference && values.size() == 1) return literal(values[0]);
  }
  return add({.operation = operation, .source = source, .component = component, .side = side, .table = table_number});
}

bool Graph::is_literal(int node, double value) const {
  return (*this)[node].operation == kLiteral && (*this)[node].literal == value;
}

int Graph::apply(Operation operation, int a, int b, int c) {
  if (operation == kAdd || operation == kMultiply) {
    if (a > b) std::swap(a, b);
    const double neutral = operation == kAdd ? 0 : 1;
    if (is_literal(a, neutral)) return b;
    if (is_literal(b, neutral)) return a;
    if (is_literal(a, 0) || is_literal(b, 0)) return literal(0);
    if (nodes_[a].operation == kLiteral && nodes_[b].operation == kLiteral) {
      const double x = nodes_[a].literal;
      return literal(operation == kAdd ? x + nodes_[b].literal : x * nodes_[b].literal);
    }
  }
  if (operation == kDivide && (is_literal(a, 0) || is_literal(b, 1))) return a;
  if (operation == kSelect && b == c) return b;
  return add({operation, {a, b, c}});
}

int Graph::power(int base, double exponent) {
  if (exponent < 0) return apply(kDivide, literal(1), power(base, -exponent));
  if (exponent == 0) return literal(1);
  const double whole = std::floor(exponent);
  if (whole != exponent) return apply(kMultiply, power(base, whole), apply(kSqrt, base));
  const int half = power(base, std::floor(whole / 2));
  return apply(kMultiply, apply(kMultiply, half, half), std::fmod(whole, 2) == 1 ? base : literal(1));
}

int Graph::apply(std::string_view name, int a, int b, int c) {
  constexpr std::array<std::string_view, 12> kNames{"add", "multiply", "divide", "less",   "at_most", "equal",
                                                    "and", "or",       "not",    "select", "abs",     "sqrt"};
  if (const auto* found = std::ranges::find(kNames, name); found != kNames.end()) {
    return apply(static_cast<Operation>(static_cast<int>(kAdd) + (found - kNames.begin())), a, b, c);
  }
  if (name == "pow" && (*this)[b].operation == kLiteral) {
    constexpr double kLongestProduct = 32;
    const double exponent = nodes_[b].literal;
    if (std::abs(exponent) <= kLongestProduct && std::fmod(exponent, 0.5) == 0) return power(a, exponent);
  }
  const auto* found = std::ranges::find(kLibraryFunctions, name);
  if (found == kLibraryFunctions.end()) throw Error(fmt::format("the function {} is not supported in a form", name));
  return add(
      {.operation = kLibrary, .operands = {a, b, c}, .source = static_cast<int>(found - kLibraryFunctions.begin())});
}

std::vector<bool> Graph::needed_by(std::span<const int> roots) const {
  std::vector<bool> needed(size());
  for (const int root : roots) needed.at(root) = true;
  for (int node = size(); node-- > 0;) {
    for (const int operand : nodes_[node].operands) {
      if (operand >= 0 && needed[node]) needed[operand] = true;
    }
  }
  return needed;
}

std::vector<Term> factor_arguments(Graph& graph, int root) {
  using Arguments = std::pair<int, int>;
  using Sum = std::map<Arguments, int>;
  constexpr Arguments kNone{-1, -1};
  const std::vector<bool> needed = graph.needed_by({&root, 1});
  const int zero = graph.literal(0);
  const int one = graph.literal(1);
  std::vector<Sum> sums(root + 1);
  const auto has_arguments = [&](int node) { return node >= 0 && !sums[node].empty() && !sums[node].contains(kNone); };
  const auto factor_in = [&](int node, const Arguments& arguments) {
    const auto found = sums[node].find(arguments);
    return found == sums[node].end() ? zero : found->second;
  };

  for (int id = 0; id <= root; ++id) {
    if (!needed[id] || id == zero) continue;
    const Node node = graph[id];
    const auto [a, b, c] = node.operands;
    Sum& sum = sums[id];
    const auto add = [&](const Arguments& arguments, int factor) {
      sum[arguments] = graph.apply(kAdd, factor_in(id, arguments), factor);
    };
    if (node.operation == kArgument) {
      add(node.source == 0 ? Arguments{id, -1} : Arguments{-1, id}, one);
    } else if (std::ranges::none_of(node.operands, has_arguments)) {
      add(kNone, id);
    } else if (node.operation == kAdd) {
      sum = sums[a];
      for (const auto& [arguments, factor] : sums[b]) add(arguments, factor);
    } else if (node.operation == kMultiply) {
      for (const auto& [left, x] : sums[a]) {
        for (const auto& [right, y] : sums[b]) {
          add({std::max(left.first, right.first), std::max(left.second, right.second)}, graph.apply(kMultiply, x, y));
        }
      }
    } else if (node.operation == kDivide && !has_arguments(b)) {
      const int inverse = graph.apply(kDivide, one, b);
      for (const auto& [arguments, factor] : sums[a]) add(arguments, graph.apply(kMultiply, factor, inverse));
    } else if (node.operation == kSelect && !has_arguments(a)) {
      for (const int branch : {b, c}) {
        for (const auto& [arguments, factor] : sums[branch]) {
          sum[arguments] = graph.apply(kSelect, a, factor_in(b, arguments), factor_in(c, arguments));
        }
      }
    } else {
      throw Error("the form is not linear in its test and trial functions");
    }
  }
  std::vector<Term> terms;
  for (const auto& [arguments, factor] : sums[root]) {
    if (factor != zero) terms.push_back({arguments.first, arguments.second, factor});
  }
  return terms;
}

}  // namespace stanchion::fem
