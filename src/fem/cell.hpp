// The reference cells, with Basix's numbering of their vertices, edges and faces.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace stanchion::fem {

using Point = std::array<double, 3>;
using Corners = std::vector<int>;

inline constexpr int kMostCorners = 8;

struct Cell {
  std::string_view name;
  int dimension = 0;
  bool simplex = true;
  std::array<std::vector<Corners>, 4> entities;  // By dimension.
  // Each order in which a neighbour may list the corners of a facet. The first changes nothing.
  std::vector<Corners> facet_symmetries;

  int count(int entity_dimension) const { return static_cast<int>(entities.at(entity_dimension).size()); }
  int corners() const { return count(0); }
  int facets() const { return count(dimension - 1); }

  Point corner(int number) const;
  // The function of degree 1 that is 1 at this corner and 0 at the others, or its derivative along an axis.
  double shape(int number, const Point& at, int axis = -1) const;
};

// interval, triangle, quadrilateral, tetrahedron or hexahedron. Throws Error for other names.
const Cell& cell_named(std::string_view name);

}  // namespace stanchion::fem
