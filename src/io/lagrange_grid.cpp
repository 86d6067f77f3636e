#include "io/lagrange_grid.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <unordered_map>

#include "base/error.hpp"

namespace stanchion::io {
namespace {

using Lattice = std::array<int, 3>;  // Reference coordinates, times the degree.

// VTK's types for each degree, and its order of edges and faces, by its numbers of the vertices. A face or a cube is
// a corner and the neighbours along its axes.
struct Layout {
  std::array<uint8_t, kHighestGridDegree> types;
  std::vector<std::string_view> parts;
};

Layout layout_of(const CellShape& shape, int degree) {
  if (shape == kPoint) return {{1, 1, 1}, {}};
  if (shape == kInterval) return {{3, 21, 68}, {"01"}};
  if (shape == kTriangle) return {{5, 22, 69}, {"01", "12", "20", "012"}};
  if (shape == kQuadrilateral) return {{9, 28, 70}, {"01", "12", "32", "03", "013"}};
  if (shape == kTetrahedron) return {{10, 24, 71}, {"01", "12", "20", "03", "13", "23", "013", "123", "023", "012"}};
  // In version 1.0 of the file format, a Lagrange hexahedron has its last two edges the other way round.
  const bool lagrange = degree > 2;
  return {{12, 29, 72},
          {"01", "12", "32", "03", "45", "56", "76", "47", "04", "15", lagrange ? "37" : "26", lagrange ? "26" : "37",
           "034", "125", "014", "327", "013", "457", "0134"}};
}

// Of a vertex in Basix's order.
Lattice corner(const CellShape& shape, int vertex) {
  const int bits = shape.is_simplex() ? 1 << vertex >> 1 : vertex;
  return {bits & 1, bits >> 1 & 1, bits >> 2};
}

std::vector<Lattice> reference_nodes(const CellShape& shape, int degree) {
  const auto at = [&](int vertex) { return corner(shape, other_order(shape, vertex)); };
  std::vector<Lattice> nodes;
  const auto add_inner_nodes = [&](std::string_view part) {
    const Lattice origin = at(part[0] - '0');
    int count = 1;
    for (size_t axis = 1; axis < part.size(); ++axis) count *= degree - 1;
    for (int index = 0; index < count; ++index) {
      Lattice node{origin[0] * degree, origin[1] * degree, origin[2] * degree};
      int rest = index, all_steps = 0;
      for (const char neighbour : part.substr(1)) {
        const int steps = 1 + rest % (degree - 1);
        rest /= degree - 1;
        all_steps += steps;
        for (int d = 0; d < 3; ++d) node[d] += steps * (at(neighbour - '0')[d] - origin[d]);
      }
      if (!shape.is_simplex() || all_steps < degree) nodes.push_back(node);
    }
  };
  for (int vertex = 0; vertex < shape.vertices; ++vertex) add_inner_nodes(std::to_string(vertex));
  std::ranges::for_each(layout_of(shape, degree).parts, add_inner_nodes);
  return nodes;
}

// A node is the mean of the cell's vertices with these weights.
std::vector<int> weights_of(const CellShape& shape, int degree, const Lattice& node) {
  if (shape.is_simplex()) {
    std::vector<int> weights{degree - node[0] - node[1] - node[2]};
    weights.append_range(std::span(node).first(shape.dimension));
    return weights;
  }
  std::vector<int> weights(shape.vertices, 1);
  for (int vertex = 0; vertex < shape.vertices; ++vertex) {
    for (int d = 0; d < shape.dimension; ++d) weights[vertex] *= corner(shape, vertex)[d] ? node[d] : degree - node[d];
  }
  return weights;
}

// Numbers the nodes. The cells around one agree on the vertices that it lies between, and on their weights.
class SharedNodes {
 public:
  explicit SharedNodes(size_t vertices) : at_vertices_(vertices, -1) {}

  // The number that the node has, or else `next`, which it then gets.
  int32_t find(std::span<const int32_t> vertices, std::span<const int> weights, int32_t next) {
    Key key{};
    size_t count = 0;
    for (size_t k = 0; k < vertices.size(); ++k) {
      if (weights[k] == 0) continue;
      if (count == key.size()) return next;
      key[count++] = uint64_t{1} * weights[k] << 32 | vertices[k];
    }
    if (count == 1) {
      int32_t& number = at_vertices_[static_cast<uint32_t>(key[0])];
      return number < 0 ? number = next : number;
    }
    std::ranges::sort(key);
    return others_.try_emplace(key, next).first->second;
  }

 private:
  using Key = std::array<uint64_t, 4>;
  struct Hash {
    size_t operator()(const Key& key) const {
      return std::hash<std::string_view>()({reinterpret_cast<const char*>(key.data()), sizeof key});
    }
  };

  std::vector<int32_t> at_vertices_;
  std::unordered_map<Key, int32_t, Hash> others_;
};

bool all_below(std::span<const int32_t> numbers, size_t count) {
  return std::ranges::all_of(numbers, [&](int32_t number) { return static_cast<size_t>(number) < count; });
}

}  // namespace

LagrangeGrid::LagrangeGrid(std::span<const double> vertices, const Cells& cells, int degree, bool continuous) {
  const CellShape& shape = cells.shape;
  if (degree < 1 || degree > kHighestGridDegree) throw Limitation({}, "output of degree " + std::to_string(degree));
  if (!all_below(cells.vertices, vertices.size() / 3)) throw Error("a cell has a vertex that the mesh lacks");
  vtk_type = layout_of(shape, degree).types[degree - 1];
  std::vector<std::vector<int>> weights;
  for (const Lattice& node : reference_nodes(shape, degree)) {
    for (const int steps : node) reference.push_back(1.0 * steps / degree);
    weights.push_back(weights_of(shape, degree, node));
  }
  nodes_per_cell = static_cast<int>(weights.size());
  if (cells.size() * nodes_per_cell > std::numeric_limits<int32_t>::max()) throw Limitation({}, "output of this size");
  const double total = std::reduce(weights[0].begin(), weights[0].end());
  SharedNodes shared(vertices.size() / 3);
  for (int64_t cell = 0; cell < cells.size(); ++cell) {
    const auto corners = std::span(cells.vertices).subspan(cell * shape.vertices, shape.vertices);
    for (const std::vector<int>& of_node : weights) {
      const auto next = static_cast<int32_t>(point_count());
      nodes.push_back(continuous ? shared.find(corners, of_node, next) : next);
      for (size_t d = 0; d < 3 && nodes.back() == next; ++d) {
        double& x = points.emplace_back();
        for (int k = 0; k < shape.vertices; ++k) x += of_node[k] / total * vertices[size_t{3} * corners[k] + d];
      }
    }
  }
}

std::vector<double> LagrangeGrid::sample(const CellField& field) const {
  const size_t width = field.basis.size() / nodes_per_cell, components = field.components;
  if (components == 0 || field.unknowns.size() != width * cell_count() ||
      !all_below(field.unknowns, field.values.size() / components)) {
    throw Error("the field does not belong to this mesh");
  }
  std::vector<double> samples(point_count() * components);
  // Points are numbered as the cells first reach them.
  size_t next = 0;
  for (size_t k = 0; k < nodes.size(); ++k) {
    if (static_cast<size_t>(nodes[k]) != next) continue;
    const auto unknowns = field.unknowns.subspan(k / nodes_per_cell * width, width);
    const auto basis = field.basis.subspan(k % nodes_per_cell * width, width);
    for (size_t j = 0; j < width; ++j) {
      if (basis[j] == 0) continue;  // A NaN stays where it is.
      for (size_t c = 0; c < components; ++c)
        samples[next * components + c] += basis[j] * field.values[unknowns[j] * components + c];
    }
    ++next;
  }
  return samples;
}

}  // namespace stanchion::io
