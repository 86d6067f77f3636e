// A mesh with evenly spaced nodes in each cell, in VTK's order, at which fields of that degree are exact.
#pragma once

#include <span>

#include "io/cells.hpp"

namespace stanchion::io {

inline constexpr int kHighestGridDegree = 3;

// A field of a finite-element space.
struct CellField {
  std::span<const double> values;  // `components` for each unknown.
  int components = 1;
  std::span<const int32_t> unknowns;  // Those of each cell.
  std::span<const double> basis;      // For each reference node, the basis function of each of a cell's unknowns.
};

struct LagrangeGrid {
  // `vertices` has x, y and z. Unless the grid is `continuous`, each cell has nodes of its own. Throws Error.
  LagrangeGrid(std::span<const double> vertices, const Cells& cells, int degree, bool continuous);

  int64_t point_count() const { return std::ssize(points) / 3; }
  int64_t cell_count() const { return std::ssize(nodes) / nodes_per_cell; }
  // The components at each point.
  std::vector<double> sample(const CellField& field) const;

  uint8_t vtk_type = 0;
  int nodes_per_cell = 1;
  std::vector<double> reference;  // x, y and z of each node of the reference cell.
  std::vector<double> points;
  std::vector<int32_t> nodes;  // The points of each cell.
};

}  // namespace stanchion::io
