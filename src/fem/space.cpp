#include "fem/space.hpp"

#include <algorithm>
#include <limits>

#include "base/error.hpp"
#include "fem/points.hpp"
#include "sparse/device.hpp"

namespace stanchion::fem {
namespace {

// For each entity of this dimension in a cell, the nodes on it and on its border.
std::vector<Corners> closures(const Cell& cell, const Layout& layout, int dimension) {
  std::vector<Corners> all;
  for (const Corners& whole : cell.entities[dimension]) {
    Corners& inside = all.emplace_back();
    for (int d = 0, node = 0; d <= dimension; ++d) {
      for (const Corners& part : cell.entities[d]) {
        for (int k = 0; k < layout[d]; ++k, ++node) {
          if (std::ranges::includes(whole, part)) inside.push_back(node);
        }
      }
    }
  }
  return all;
}

}  // namespace

Space::Space(std::shared_ptr<const Mesh> mesh, std::vector<Element> elements)
    : mesh_(std::move(mesh)), elements_(std::move(elements)) {
  for (const Element& element : elements_) {
    const Nodes& nodes = mesh_->nodes(element.layout);
    if (nodes.in_cell != std::ssize(element.points)) throw InternalError("an element without a point for each node");
    fields_.push_back({&nodes, element.components, size_});
    const int64_t size = size_ + int64_t{nodes.count} * element.components;
    if (size > std::numeric_limits<int32_t>::max()) throw Error("the space is too large for 32-bit indices");
    size_ = static_cast<int>(size);
  }
}

std::pair<int, int> Space::find_component(int component) const {
  for (int field = 0; field < std::ssize(fields_); component -= fields_[field++].components) {
    if (component < fields_[field].components) return {field, component};
  }
  throw InternalError("a component that its space lacks");
}

int Space::block_size() const {
  return fields_.size() == 1 && fields_[0].components <= sparse::kLargestBlock ? fields_[0].components : 1;
}

std::shared_ptr<const Indices> Space::cell_blocks() const {
  if (fields_.size() == 1 && block_size() == fields_[0].components) return fields_[0].nodes->of_cells;
  auto dofs = std::make_shared<Indices>();
  for (int cell = 0; cell < mesh_->cell_count(); ++cell) {
    for (const auto& [nodes, components, first_dof] : fields_) {
      for (int i = 0; i < nodes->in_cell; ++i) {
        const int node = (*nodes->of_cells)[cell * nodes->in_cell + i];
        for (int c = 0; c < components; ++c) dofs->push_back(first_dof + components * node + c);
      }
    }
  }
  return dofs;
}

std::vector<Point> Space::node_points(int field) const {
  const Nodes& nodes = *fields_.at(field).nodes;
  if (nodes.of_cells == mesh_->cells()) return mesh_->points();
  std::vector<Point> points(nodes.count);
  std::vector<bool> placed(nodes.count);
  for (int cell = 0, cells = mesh_->cell_count(); cell < cells; ++cell) {
    for (int i = 0; i < nodes.in_cell; ++i) {
      const int node = (*nodes.of_cells)[cell * nodes.in_cell + i];
      if (placed[node]) continue;
      placed[node] = true;
      // From the nearest vertex, so that a coordinate that is constant on the node's facet comes out exactly.
      const Point& at = elements_[field].points[i];
      std::array<double, kMostCorners> weights{};
      const IndexSpan vertices = mesh_->vertices_of(cell);
      for (int corner = 0; corner < std::ssize(vertices); ++corner) weights[corner] = mesh_->cell().shape(corner, at);
      const Point& origin = mesh_->points()[vertices[std::ranges::max_element(weights) - weights.begin()]];
      points[node] = origin;
      for (size_t corner = 0; corner < vertices.size(); ++corner) {
        constexpr double kRounding = 1e-14;
        if (weights[corner] < kRounding) continue;
        const Point arm = minus(mesh_->points()[vertices[corner]], origin);
        for (int d = 0; d < 3; ++d) points[node][d] += weights[corner] * arm[d];
      }
    }
  }
  return points;
}

Indices Space::nodes_on(int field, int dimension, IndexSpan entities) const {
  const Nodes& nodes = *fields_.at(field).nodes;
  Indices found;
  std::vector<Corners> local;
  for (const int entity : entities) {
    const int place = mesh_->place_of(dimension, entity);
    if (local.empty()) local = closures(mesh_->cell(), nodes.layout, dimension);
    const int count = static_cast<int>(local.size());
    for (const int i : local[place % count]) found.push_back((*nodes.of_cells)[place / count * nodes.in_cell + i]);
  }
  std::ranges::sort(found);
  found.erase(std::ranges::unique(found).begin(), found.end());
  return found;
}

}  // namespace stanchion::fem
