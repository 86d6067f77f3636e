// How an integral's terms are summed over the quadrature points: when the kernel is written, if they allow it.
#pragma once

#include "fem/form.hpp"

namespace stanchion::fem {

// The basis functions of one field on one side. A missing argument has a single function, which is 1.
struct Group {
  int side = 0;
  int field = -1;

  auto operator<=>(const Group&) const = default;
};

// The terms between one component of a test group and one of a trial group.
struct Block {
  // Each factor times a table with a point for each test function and a function for each trial function. A factor
  // that varies is first summed with the quadrature weights.
  std::map<int, Table> integrated;
  // The others, by the trial function's table: the test function's table, and the factor.
  std::map<int, std::vector<std::pair<int, int>>> pointwise;
};

struct Contraction {
  using Blocks = std::map<std::pair<int, int>, Block>;  // By the two components.

  std::map<Group, std::map<Group, Blocks>> rows;
  std::vector<int> factors;
  std::vector<int> summed;  // Factors that vary, in integrated terms.
  std::vector<int> stored;  // Factors that vary, in pointwise terms. Each thread keeps them for `chunk` points.
  int chunk = 1;
  bool pointwise = false;  // Whether any block has such terms.
};

Contraction plan_contraction(const Form& form, const Integral& integral);

// The table of a kArgument node, or of a missing argument. -1 stands for the latter.
const Table& table_or_one(const Graph& graph, int table);

}  // namespace stanchion::fem
