// Arithmetic on points, and the map from the reference cell.
#pragma once

#include "fem/mesh.hpp"

namespace stanchion::fem {

inline Point minus(const Point& a, const Point& b) { return {a[0] - b[0], a[1] - b[1], a[2] - b[2]}; }
inline double dot(const Point& a, const Point& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
inline Point cross(const Point& a, const Point& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

// Where a reference point is in a cell, from its first vertex; or the derivative of that along an axis.
inline Point offset_in_cell(const Mesh& mesh, int cell, const Point& at, int axis = -1) {
  const IndexSpan vertices = mesh.vertices_of(cell);
  Point sum{};
  for (int corner = 1; corner < std::ssize(vertices); ++corner) {
    const double weight = mesh.cell().shape(corner, at, axis);
    const Point arm = minus(mesh.points()[vertices[corner]], mesh.points()[vertices[0]]);
    for (int d = 0; d < 3; ++d) sum[d] += weight * arm[d];
  }
  return sum;
}

struct Box {
  Point low;
  Point high;

  void include(const Point& point) {
    for (int d = 0; d < 3; ++d) {
      low[d] = std::min(low[d], point[d]);
      high[d] = std::max(high[d], point[d]);
    }
  }
  double longest_side() const { return std::max(std::max(high[0] - low[0], high[1] - low[1]), high[2] - low[2]); }
};

}  // namespace stanchion::fem
