#include "fem/contraction.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace stanchion::fem {
namespace {

// This many numbers are little enough for each of a GPU's threads.
constexpr int kMostStored = 1024;

int table_of(const Graph& graph, int argument) { return argument < 0 ? -1 : graph[argument].table; }

std::pair<Group, int> find_group(const Form& form, const Graph& graph, int argument) {
  if (argument < 0) return {};
  const Node& node = graph[argument];
  const auto [field, component] = form.arguments.at(node.source)->find_component(node.component);
  return {{node.side, field}, component};
}

void add_products(Table& sum, const Table& test, const Table& trial, std::span<const double> weights) {
  sum.points = test.functions;
  sum.functions = trial.functions;
  sum.values.resize(static_cast<size_t>(test.functions) * trial.functions);
  for (int i = 0; i < test.functions; ++i) {
    for (int j = 0; j < trial.functions; ++j) {
      double integral = 0;
      double magnitude = 0;
      for (int q = 0; q < std::ssize(weights); ++q) {
        const double term = weights[q] * test.at(0, q, i) * trial.at(0, q, j);
        integral += term;
        magnitude += std::abs(term);
      }
      constexpr double kRounding = 1e-14;
      if (std::abs(integral) > kRounding * magnitude) sum.values[i * trial.functions + j] += integral;
    }
  }
}

Contraction plan(const Form& form, const Integral& integral, bool integrates) {
  const Graph& graph = integral.graph;
  Contraction result;
  std::set<int> summed;
  std::set<int> stored;
  for (const auto& [test, trial, factor] : integral.terms) {
    const auto [row, r] = find_group(form, graph, test);
    const auto [column, c] = find_group(form, graph, trial);
    Block& block = result.rows[row][column][{r, c}];
    result.factors.push_back(factor);
    const Table& a = table_or_one(graph, table_of(graph, test));
    const Table& b = table_or_one(graph, table_of(graph, trial));
    const bool varies = graph.varies(factor);
    if (integrates && a.variants == 1 && b.variants == 1 && (!varies || (a.points == 1 && b.points == 1))) {
      constexpr std::array kOnce{1.0};
      Table& table = block.integrated.try_emplace(factor, Table{.values = {}}).first->second;
      add_products(table, a, b, varies ? std::span<const double>(kOnce) : integral.weights);
      if (varies) summed.insert(factor);
    } else {
      block.pointwise[table_of(graph, trial)].emplace_back(table_of(graph, test), factor);
      if (varies) stored.insert(factor);
      result.pointwise = true;
    }
  }
  result.summed.assign(summed.begin(), summed.end());
  result.stored.assign(stored.begin(), stored.end());
  const int points = static_cast<int>(integral.weights.size());
  result.chunk = stored.empty() ? points : std::clamp(kMostStored / static_cast<int>(stored.size()), 1, points);
  return result;
}

}  // namespace

const Table& table_or_one(const Graph& graph, int table) {
  static const Table kOne;
  return table < 0 ? kOne : graph.table(table);
}

Contraction plan_contraction(const Form& form, const Integral& integral) {
  Contraction result = plan(form, integral, true);
  // Each chunk adds its own rows, so nothing may be integrated over all of them.
  return result.chunk < std::ssize(integral.weights) ? plan(form, integral, false) : result;
}

}  // namespace stanchion::fem
