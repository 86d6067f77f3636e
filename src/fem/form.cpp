#include "fem/form.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace stanchion::fem {
namespace {

// The symmetry that lists the second cell's corners of a facet in the order of the first's.
int find_symmetry(const Mesh& mesh, int first_place, int second_place) {
  const Cell& cell = mesh.cell();
  const auto vertex = [&](int place, int corner) {
    return mesh.vertices_of(place / cell.facets())[cell.entities[cell.dimension - 1][place % cell.facets()][corner]];
  };
  const auto found = std::ranges::find_if(cell.facet_symmetries, [&](const Corners& order) {
    for (int corner = 0; corner < std::ssize(order); ++corner) {
      if (vertex(first_place, corner) != vertex(second_place, order[corner])) return false;
    }
    return true;
  });
  if (found == cell.facet_symmetries.end()) throw Error("two cells of the mesh share only a part of a facet");
  return static_cast<int>(found - cell.facet_symmetries.begin());
}

}  // namespace

Domain make_domain(const Mesh& mesh, Measure measure, std::optional<IndexSpan> entities) {
  Domain domain{measure};
  const int dimension = mesh.cell().dimension;
  const int facets = mesh.cell().facets();
  if (measure == Measure::kCell) {
    for (const int cell : entities.value_or(IndexSpan{})) domain.cells.push_back(mesh.place_of(dimension, cell));
    domain.count = entities ? static_cast<int>(entities->size()) : mesh.cell_count();
    return domain;
  }
  const int symmetries = measure == Measure::kInteriorFacet ? static_cast<int>(mesh.cell().facet_symmetries.size()) : 1;
  const auto add_side = [&](int place, int symmetry) {
    domain.cells.push_back(place / facets);
    domain.variants.push_back(place % facets * symmetries + symmetry);
  };
  const Indices& outer = mesh.boundary().facets;
  const auto add = [&](int facet) {
    const int first = mesh.place_of(dimension - 1, facet);
    if (std::ranges::binary_search(outer, facet) != (measure == Measure::kExteriorFacet)) return;
    ++domain.count;
    add_side(first, 0);
    if (measure == Measure::kExteriorFacet) return;
    const int second = mesh.entities(dimension - 1).last_places[facet];
    add_side(second, find_symmetry(mesh, first, second));
  };
  if (entities || measure == Measure::kExteriorFacet) {
    std::ranges::for_each(entities.value_or(outer), add);
  } else {
    for (int facet = 0, count = mesh.entities(dimension - 1).count(); facet < count; ++facet) add(facet);
  }
  return domain;
}

}  // namespace stanchion::fem
