// A mesh of one kind of straight-sided cell, on the host. Any thread may use its const members.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include "fem/cell.hpp"

namespace stanchion::fem {

using Indices = std::vector<int32_t>;
using IndexSpan = std::span<const int32_t>;

// The entities of one dimension. A place is an index into `of_cells`: a cell, and an entity's number within it.
struct Entities {
  Indices of_cells;
  Indices first_places;  // In the lowest cell that has the entity.
  Indices last_places;

  int count() const { return static_cast<int>(first_places.size()); }
};

// The facets with one cell. Unless they are vertices they have the lowest numbers, so the others need not be found.
struct Boundary {
  Indices facets;
  Indices places;
};

// The nodes of a scalar element within each entity, by its dimension.
using Layout = std::array<int, 4>;

// The numbering of a scalar element's nodes over the mesh.
struct Nodes {
  Layout layout{};
  int count = 0;
  int in_cell = 0;
  std::shared_ptr<const Indices> of_cells;  // In Basix's order.
};

// Where a mesh's vertices and cells were in the arrays that it was made from. Empty if nothing was reordered.
struct Origins {
  Indices vertices;
  Indices cells;
};

class Mesh {
 public:
  // Each cell lists its vertices in Basix's order, and none is degenerate. Each vertex is in some cell.
  Mesh(const Cell& cell, int dimension, std::vector<Point> points, Indices cells, Origins origins = {});

  const Cell& cell() const { return *cell_; }
  int dimension() const { return dimension_; }  // Of the space around it.
  int cell_count() const { return static_cast<int>(cells_->size()) / cell_->corners(); }
  const std::vector<Point>& points() const { return points_; }
  const std::shared_ptr<const Indices>& cells() const { return cells_; }
  IndexSpan vertices_of(int cell) const {
    return IndexSpan(*cells_).subspan(static_cast<size_t>(cell) * cell_->corners(), cell_->corners());
  }
  const Origins& origins() const { return origins_; }

  // Gives the vertices new positions. version() rises if any differs. Throws Error for a degenerate cell.
  void move(std::span<const Point> points);
  int version() const { return version_; }

  // These are found at their first use.
  const Entities& entities(int dimension) const;
  const Boundary& boundary() const;
  const Nodes& nodes(const Layout& layout) const;

  // A place of this entity. Throws Error if there is no such entity.
  int place_of(int dimension, int entity) const;
  // The vertices of each of these entities, one after another.
  Indices vertices_of(int dimension, IndexSpan entities) const;

 private:
  const Cell* cell_;
  int dimension_;
  std::vector<Point> points_;
  std::shared_ptr<const Indices> cells_;
  Origins origins_;
  int version_ = 0;

  mutable std::recursive_mutex mutex_;
  mutable std::array<std::optional<Entities>, 4> entities_;
  mutable std::optional<Boundary> boundary_;
  mutable std::map<Layout, Nodes> nodes_;
};

// From a file's arrays, with `dimension` coordinates for each point. Unused points are dropped, and the rest are
// reordered so that neighbours are close in memory. Throws Error.
std::shared_ptr<Mesh> make_mesh(const Cell& cell, int dimension, std::span<const double> coordinates, IndexSpan cells);

// How each rectangle of a grid is cut into triangles.
enum class Diagonal : uint8_t { kRight, kLeft, kCrossed, kLeftRight, kRightLeft };

// An interval, a rectangle or a box, cut as DOLFINx cuts it.
std::shared_ptr<Mesh> make_grid(const Cell& cell, int dimension, const Point& low, const Point& high,
                                const std::array<int, 3>& intervals, Diagonal diagonal = Diagonal::kRight);

// The entity that has each list of vertices, in any order, or -1.
Indices find_entities(const Mesh& mesh, int dimension, IndexSpan vertices);

}  // namespace stanchion::fem
