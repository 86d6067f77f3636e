#include "fem/mesh.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <ranges>

#include "base/error.hpp"
#include "fem/points.hpp"

namespace stanchion::fem {
namespace {

// Its length is the measure of what these edges span.
Point span_of(const std::array<Point, 3>& edges, int count) {
  if (count == 1) return edges[0];
  const Point normal = cross(edges[0], edges[1]);
  return count == 2 ? normal : Point{dot(normal, edges[2]), 0, 0};
}

// Null for a sound cell. Each test compares lengths within the cell, so units do not matter.
const char* find_flaw(const Cell& cell, std::span<const Point> points, const int32_t* vertices) {
  constexpr double kFlat = 1e-13;
  Point first{};
  for (int corner = 0; corner < (cell.simplex ? 1 : cell.corners()); ++corner) {
    std::array<Point, 3> edges{};
    double most = kFlat * kFlat;
    for (int axis = 0; axis < cell.dimension; ++axis) {
      const int low = cell.simplex ? 0 : corner & ~(1 << axis);
      const int high = cell.simplex ? axis + 1 : corner | (1 << axis);
      edges[axis] = minus(points[vertices[high]], points[vertices[low]]);
      most *= dot(edges[axis], edges[axis]);
    }
    const Point measure = span_of(edges, cell.dimension);
    if (!(dot(measure, measure) > most)) {
      if (!cell.simplex) return "it is flat at a corner";
      return std::array{"it has no length", "it has no area", "it has no volume"}[cell.dimension - 1];
    }
    if (corner == 0) first = measure;
    if (dot(first, measure) <= 0) {
      return "it is twisted or not convex. Its vertices must be in Basix's order, which runs along x, then y, then z, "
             "and not around the cell";
    }
  }
  return nullptr;
}

void check_cells(const Mesh& mesh, std::span<const Point> points) {
  const Origins& origins = mesh.origins();
  for (int cell = 0, count = mesh.cell_count(); cell < count; ++cell) {
    const IndexSpan vertices = mesh.vertices_of(cell);
    const char* flaw = find_flaw(mesh.cell(), points, vertices.data());
    if (!flaw) continue;
    std::vector<std::string> corners;
    for (const int vertex : vertices) {
      corners.push_back(fmt::format("({:g})", fmt::join(std::span(points[vertex]).first(mesh.dimension()), ", ")));
    }
    throw Error(fmt::format("cell {} (counting from 0), with the vertices {}, is degenerate: {}",
                            origins.cells.empty() ? cell : origins.cells[cell], fmt::join(corners, ", "), flaw));
  }
}

// The position along a curve that fills the box, and keeps most neighbours close.
uint64_t morton_key(const Point& point, const Box& box) {
  constexpr int kBits = 21;
  uint64_t key = 0;
  for (int d = 0; d < 3; ++d) {
    const double share = box.high[d] > box.low[d] ? (point[d] - box.low[d]) / box.longest_side() : 0;
    const auto level = static_cast<uint64_t>(share * ((1 << kBits) - 1));
    for (int bit = 0; bit < kBits; ++bit) key |= ((level >> bit) & 1) << (3 * bit + d);
  }
  return key;
}

}  // namespace

Mesh::Mesh(const Cell& cell, int dimension, std::vector<Point> points, Indices cells, Origins origins)
    : cell_(&cell),
      dimension_(dimension),
      points_(std::move(points)),
      cells_(std::make_shared<const Indices>(std::move(cells))),
      origins_(std::move(origins)) {
  if (dimension < cell.dimension || dimension > 3) {
    throw Error(fmt::format("the points of a {} mesh need from {} to 3 coordinates, not {}", cell.name, cell.dimension,
                            dimension));
  }
}

void Mesh::move(std::span<const Point> points) {
  if (points.size() != points_.size()) throw Error("a mesh that moves must keep the number of its points");
  if (std::ranges::equal(points, points_)) return;
  check_cells(*this, points);
  std::ranges::copy(points, points_.begin());
  ++version_;
}

std::shared_ptr<Mesh> make_mesh(const Cell& cell, int dimension, std::span<const double> coordinates, IndexSpan cells) {
  if (dimension < 1 || dimension > 3) throw Error(fmt::format("a point has 1 to 3 coordinates, not {}", dimension));
  if (cells.empty()) throw Error("the mesh has no cells");
  const size_t corners = cell.corners();
  std::vector<Point> given(coordinates.size() / dimension);
  Indices numbers(given.size(), -1);
  constexpr double kHuge = std::numeric_limits<double>::max();
  Box box{{kHuge, kHuge, kHuge}, {-kHuge, -kHuge, -kHuge}};
  for (size_t at = 0; at < cells.size(); ++at) {
    const int vertex = cells[at];
    if (vertex < 0 || vertex >= std::ssize(given)) {
      throw Error(fmt::format("cell {} has the vertex {}, but there are {} points (both count from 0)", at / corners,
                              vertex, given.size()));
    }
    if (numbers[vertex] == 0) continue;
    numbers[vertex] = 0;
    std::ranges::copy(coordinates.subspan(static_cast<size_t>(vertex) * dimension, dimension), given[vertex].begin());
    if (!std::isfinite(dot(given[vertex], given[vertex]))) {
      throw Error(fmt::format("point {} (counting from 0) has a coordinate that is not finite", vertex));
    }
    box.include(given[vertex]);
  }

  Origins origins;
  std::vector<std::pair<uint64_t, int32_t>> keyed;
  for (int vertex = 0; vertex < std::ssize(given); ++vertex) {
    if (numbers[vertex] == 0) keyed.emplace_back(morton_key(given[vertex], box), vertex);
  }
  std::ranges::sort(keyed);
  origins.vertices.assign_range(keyed | std::views::values);
  std::vector<Point> points;
  for (const int vertex : origins.vertices) {
    numbers[vertex] = static_cast<int>(points.size());
    points.push_back(given[vertex]);
  }

  // The cells follow their lowest vertices.
  Indices lowest(cells.size() / corners);
  Indices places(points.size() + 1);
  for (size_t origin = 0; origin < lowest.size(); ++origin) {
    const auto number = [&](int vertex) { return numbers[vertex]; };
    lowest[origin] = std::ranges::min(cells.subspan(origin * corners, corners) | std::views::transform(number));
    ++places[lowest[origin] + 1];
  }
  std::partial_sum(places.begin(), places.end(), places.begin());
  origins.cells.resize(lowest.size());
  Indices renumbered(cells.size());
  for (size_t origin = 0; origin < lowest.size(); ++origin) {
    const size_t place = places[lowest[origin]]++;
    origins.cells[place] = static_cast<int32_t>(origin);
    for (size_t k = 0; k < corners; ++k) renumbered[place * corners + k] = numbers[cells[origin * corners + k]];
  }
  auto mesh = std::make_shared<Mesh>(cell, dimension, std::move(points), std::move(renumbered), std::move(origins));
  check_cells(*mesh, mesh->points());
  return mesh;
}

}  // namespace stanchion::fem
