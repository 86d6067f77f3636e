#include "fem/cell.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/error.hpp"

namespace stanchion::fem {
namespace {

Cell make_cell(std::string_view name, int dimension, bool simplex, std::vector<Corners> edges = {},
               std::vector<Corners> faces = {}) {
  Cell cell{name, dimension, simplex, {{{}, std::move(edges), std::move(faces), {}}}};
  Corners all(simplex ? dimension + 1 : 1 << dimension);
  std::ranges::iota(all, 0);
  for (const int corner : all) cell.entities[0].push_back({corner});
  cell.entities[dimension] = {all};
  Corners order(cell.entities[dimension - 1][0].size());
  std::ranges::iota(order, 0);
  do {
    // The opposite corners of a square stay opposite.
    if (order.size() < 4 || order[0] + order[3] == 3) cell.facet_symmetries.push_back(order);
  } while (std::ranges::next_permutation(order).found);
  return cell;
}

}  // namespace

Point Cell::corner(int number) const {
  Point point{};
  for (int axis = 0; axis < dimension; ++axis) point[axis] = simplex ? number == axis + 1 : (number >> axis) & 1;
  return point;
}

double Cell::shape(int number, const Point& at, int axis) const {
  if (simplex) {
    if (number > 0) return axis < 0 ? at[number - 1] : axis == number - 1;
    return axis < 0 ? 1 - std::reduce(at.begin(), at.begin() + dimension) : -1;
  }
  double product = 1;
  for (int d = 0; d < dimension; ++d) {
    const bool far = (number >> d) & 1;
    product *= d == axis ? (far ? 1 : -1) : (far ? at[d] : 1 - at[d]);
  }
  return product;
}

const Cell& cell_named(std::string_view name) {
  static const std::array kCells{
      make_cell("interval", 1, true),
      make_cell("triangle", 2, true, {{1, 2}, {0, 2}, {0, 1}}),
      make_cell("quadrilateral", 2, false, {{0, 1}, {0, 2}, {1, 3}, {2, 3}}),
      make_cell("tetrahedron", 3, true, {{2, 3}, {1, 3}, {1, 2}, {0, 3}, {0, 2}, {0, 1}},
                {{1, 2, 3}, {0, 2, 3}, {0, 1, 3}, {0, 1, 2}}),
      make_cell("hexahedron", 3, false,
                {{0, 1}, {0, 2}, {0, 4}, {1, 3}, {1, 5}, {2, 3}, {2, 6}, {3, 7}, {4, 5}, {4, 6}, {5, 7}, {6, 7}},
                {{0, 1, 2, 3}, {0, 1, 4, 5}, {0, 2, 4, 6}, {1, 3, 5, 7}, {2, 3, 6, 7}, {4, 5, 6, 7}}),
  };
  const auto found = std::ranges::find(kCells, name, &Cell::name);
  if (found == kCells.end()) {
    throw Error(fmt::format(
        "the cell {} is not supported: use interval, triangle, quadrilateral, tetrahedron or hexahedron", name));
  }
  return *found;
}

}  // namespace stanchion::fem
