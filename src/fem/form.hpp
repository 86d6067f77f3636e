// What a weak form or an expression is, apart from any device and from the values of its coefficients. It never
// changes, so threads may share it.
#pragma once

#include "fem/graph.hpp"
#include "fem/space.hpp"

namespace stanchion::fem {

using Spaces = std::vector<std::shared_ptr<const Space>>;

enum class Measure : uint8_t { kCell, kExteriorFacet, kInteriorFacet };

// The cells or facets of an integral.
struct Domain {
  Measure measure = Measure::kCell;
  int count = 0;
  // For each side of each entity, its cell and the variant of the tables. Empty for all the cells.
  Indices cells;
  Indices variants;

  int sides() const { return measure == Measure::kInteriorFacet ? 2 : 1; }
};

// Of these entities, or of all, those that the measure is for.
Domain make_domain(const Mesh& mesh, Measure measure, std::optional<IndexSpan> entities);

struct Integral {
  Domain domain;
  Graph graph;
  std::vector<Term> terms;
  std::vector<double> weights;  // Of the points of the graph's tables.
};

struct Form {
  Spaces arguments;  // None, the test space, or that and the trial space.
  Spaces coefficients;
  int constants = 0;  // Numbers, in all.
  std::vector<Integral> integrals;
};

// Values at the same reference points in each cell.
struct Expression {
  Spaces coefficients;
  int constants = 0;
  Graph graph;
  std::vector<int> components;
  int points = 0;
};

}  // namespace stanchion::fem
