#include "fem/locator.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace stanchion::fem {
namespace {

constexpr size_t kLeaf = 16;

}  // namespace

// Gauss and Newton's method, as the cell may have fewer dimensions than the space.
Location pull_back(const Mesh& mesh, int cell, const Point& point) {
  constexpr int kMostSteps = 30;
  const Cell& shape = mesh.cell();
  const Point target = minus(point, mesh.points()[mesh.vertices_of(cell)[0]]);
  Location location;
  Point& at = location.reference;
  std::fill_n(at.begin(), shape.dimension, shape.simplex ? 0 : 0.5);
  std::array<Point, 3> tangents{};
  for (int step = 0; step < (shape.simplex ? 1 : kMostSteps); ++step) {
    for (int axis = 0; axis < shape.dimension; ++axis) tangents[axis] = offset_in_cell(mesh, cell, at, axis);
    // The frame is completed with directions across the cell, along which the point is not followed.
    if (shape.dimension == 1) {
      Point other{};
      other[std::ranges::min_element(tangents[0], {}, [](double x) { return std::abs(x); }) - tangents[0].begin()] = 1;
      tangents[1] = cross(tangents[0], other);
    }
    if (shape.dimension < 3) tangents[2] = cross(tangents[0], tangents[1]);
    const Point gap = minus(target, offset_in_cell(mesh, cell, at));
    double moved = 0;
    for (int axis = 0; axis < shape.dimension; ++axis) {
      const Point normal = cross(tangents[(axis + 1) % 3], tangents[(axis + 2) % 3]);
      const double change = dot(normal, gap) / dot(normal, tangents[axis]);
      at[axis] += change;
      moved += std::abs(change);
    }
    if (moved < 1e-14) break;
  }
  const Point gap = minus(target, offset_in_cell(mesh, cell, at));
  location.excess = std::sqrt(dot(gap, gap) / dot(tangents[0], tangents[0]));
  if (!std::isfinite(location.excess)) return {{}, std::numeric_limits<double>::infinity()};
  for (int axis = 0; axis < shape.dimension; ++axis)
    location.excess = std::max({location.excess, -at[axis], at[axis] - 1});
  if (shape.simplex) location.excess = std::max(location.excess, -shape.shape(0, at));
  return location;
}

Locator::Locator(std::shared_ptr<const Mesh> mesh) : mesh_(std::move(mesh)), cells_(mesh_->cell_count()) {
  std::ranges::iota(cells_, 0);
  std::vector<Point> centres(cells_.size());
  for (const int cell : cells_) {
    for (const int vertex : mesh_->vertices_of(cell)) {
      for (int d = 0; d < 3; ++d) centres[cell][d] += mesh_->points()[vertex][d];
    }
  }
  build(0, cells_, centres);
}

void Locator::build(size_t branch, std::span<int32_t> cells, const std::vector<Point>& centres) {
  const Point& start = mesh_->points()[mesh_->vertices_of(cells[0])[0]];
  Box box{start, start};
  if (cells.size() <= kLeaf) {
    for (const int cell : cells) {
      for (const int vertex : mesh_->vertices_of(cell)) box.include(mesh_->points()[vertex]);
    }
  } else {
    Box spread{centres[cells[0]], centres[cells[0]]};
    for (const int cell : cells) spread.include(centres[cell]);
    const Point sides = minus(spread.high, spread.low);
    const auto axis = std::ranges::max_element(sides) - sides.begin();
    const size_t half = cells.size() / 2;
    std::ranges::nth_element(cells, cells.subspan(half).begin(), {}, [&](int cell) { return centres[cell][axis]; });
    build(2 * branch + 1, cells.first(half), centres);
    build(2 * branch + 2, cells.subspan(half), centres);
    for (const size_t child : {2 * branch + 1, 2 * branch + 2}) {
      box.include(boxes_[child].low);
      box.include(boxes_[child].high);
    }
  }
  if (boxes_.size() <= branch) boxes_.resize(branch + 1);
  boxes_[branch] = box;
}

Indices Locator::cells_at(const Point& point, double tolerance) const {
  std::vector<std::pair<double, int32_t>> found;
  const auto search = [&](this const auto& self, const Locator& tree, size_t branch, IndexSpan cells) -> void {
    const Box& box = tree.boxes_[branch];
    const double margin = 3 * tolerance * box.longest_side();
    for (int d = 0; d < 3; ++d) {
      if (!(point[d] >= box.low[d] - margin && point[d] <= box.high[d] + margin)) return;
    }
    if (cells.size() > kLeaf) {
      self(tree, 2 * branch + 1, cells.first(cells.size() / 2));
      return self(tree, 2 * branch + 2, cells.subspan(cells.size() / 2));
    }
    for (const int cell : cells) {
      const double excess = pull_back(*tree.mesh_, cell, point).excess;
      if (excess <= tolerance) found.emplace_back(excess, cell);
    }
  };
  search(*this, 0, cells_);
  std::ranges::sort(found);
  Indices cells;
  for (const auto& [excess, cell] : found) cells.push_back(cell);
  return cells;
}

}  // namespace stanchion::fem
