// The cells of a mesh file. Their vertices are in Basix's order: on a square or a cube, x changes fastest.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace stanchion::io {

struct CellShape {
  std::string_view name;
  int dimension = 0;
  int vertices = 1;

  bool is_simplex() const { return vertices == dimension + 1; }
  bool operator==(const CellShape&) const = default;
};

inline constexpr CellShape kPoint{"point", 0, 1}, kInterval{"interval", 1, 2}, kTriangle{"triangle", 2, 3},
    kQuadrilateral{"quadrilateral", 2, 4}, kTetrahedron{"tetrahedron", 3, 4}, kHexahedron{"hexahedron", 3, 8};
inline constexpr std::array kCellShapes{kPoint, kInterval, kTriangle, kQuadrilateral, kTetrahedron, kHexahedron};

// Gmsh and VTK go round each square. This takes a vertex from their order to Basix's, and back.
inline int other_order(const CellShape& shape, int vertex) {
  return shape.is_simplex() ? vertex : vertex ^ (vertex >> 1 & 1);
}

struct Cells {
  CellShape shape = kPoint;
  std::vector<int32_t> vertices;

  int64_t size() const { return std::ssize(vertices) / shape.vertices; }
};

}  // namespace stanchion::io
