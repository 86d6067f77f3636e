// Meshes of intervals, rectangles and boxes.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.hpp"
#include "fem/mesh.hpp"

namespace stanchion::fem {
namespace {

// The cells within one box of the grid. Its corners are numbered like a hexahedron's, and a rectangle's centre is 4.
Corners cut_box(const Cell& cell, Diagonal diagonal, bool odd) {
  if (!cell.simplex || cell.dimension == 1) return cell.entities[cell.dimension][0];
  if (cell.dimension == 3) return {0, 1, 3, 7, 0, 1, 7, 5, 0, 5, 7, 4, 0, 3, 2, 7, 0, 6, 4, 7, 0, 2, 6, 7};
  if (diagonal == Diagonal::kCrossed) return {0, 1, 4, 0, 2, 4, 1, 3, 4, 2, 3, 4};
  const bool left = diagonal == Diagonal::kLeft || diagonal == (odd ? Diagonal::kLeftRight : Diagonal::kRightLeft);
  return left ? Corners{0, 1, 2, 1, 2, 3} : Corners{0, 1, 3, 0, 2, 3};
}

}  // namespace

std::shared_ptr<Mesh> make_grid(const Cell& cell, int dimension, const Point& low, const Point& high,
                                const std::array<int, 3>& intervals, Diagonal diagonal) {
  std::array boxes{1, 1, 1};
  std::array lines{1, 1, 1};
  double box_count = 1;
  for (int d = 0; d < cell.dimension; ++d) {
    if (intervals[d] < 1)
      throw Error(fmt::format("a grid needs at least 1 cell along {}, not {}", "xyz"[d], intervals[d]));
    constexpr double kLeastShare = 1e-14;  // Of a coordinate, that a step must be.
    const double step = std::abs(high[d] - low[d]) / intervals[d];
    if (!(step > kLeastShare * std::max(std::abs(low[d]), std::abs(high[d])))) {
      throw Error(fmt::format("the cells of a grid from {} to {} along {} are degenerate", low[d], high[d], "xyz"[d]));
    }
    boxes[d] = intervals[d];
    box_count *= intervals[d];
  }
  const std::array cuts{cut_box(cell, diagonal, false), cut_box(cell, diagonal, true)};
  if (2 * box_count * static_cast<double>(cuts[0].size()) > std::numeric_limits<int32_t>::max()) {
    throw Error(fmt::format("a grid of {:g} boxes is too large for 32-bit indices", box_count));
  }
  for (int d = 0; d < cell.dimension; ++d) lines[d] = boxes[d] + 1;

  const auto point_at = [&](const Point& steps) {
    Point point{};
    for (int d = 0; d < cell.dimension; ++d) point[d] = std::lerp(low[d], high[d], steps[d] / boxes[d]);
    return point;
  };
  const auto for_each = [](const std::array<int, 3>& counts, const auto& visit) {
    for (int k = 0; k < counts[2]; ++k) {
      for (int j = 0; j < counts[1]; ++j) {
        for (int i = 0; i < counts[0]; ++i) visit(i, j, k);
      }
    }
  };
  std::vector<Point> points;
  points.reserve(static_cast<size_t>(lines[0]) * lines[1] * lines[2]);
  for_each(lines, [&](double i, double j, double k) { points.push_back(point_at({i, j, k})); });
  Indices cells;
  cells.reserve(static_cast<size_t>(box_count) * cuts[0].size());
  for_each(boxes, [&](int i, int j, int k) {
    std::array<int, kMostCorners> corners{};
    for (int c = 0; c < 1 << cell.dimension; ++c) {
      corners[c] = ((k + (c >> 2)) * lines[1] + j + ((c >> 1) & 1)) * lines[0] + i + (c & 1);
    }
    if (cell.dimension == 2 && cell.simplex && diagonal == Diagonal::kCrossed) {
      corners[4] = static_cast<int>(points.size());
      points.push_back(point_at({i + 0.5, j + 0.5, 0}));
    }
    for (const int corner : cuts[(i + j) % 2]) cells.push_back(corners[corner]);
  });
  return std::make_shared<Mesh>(cell, dimension, std::move(points), std::move(cells));
}

}  // namespace stanchion::fem
