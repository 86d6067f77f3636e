#include "io/gmsh.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <span>
#include <unordered_map>

#include "base/error.hpp"
#include "io/gmsh_input.hpp"

namespace stanchion::io {
namespace {

constexpr int kMostInt = GmshInput::kMostInt;

// All the elements of one dimension, by the positions of their nodes in the file.
struct Elements {
  Cells cells;
  std::vector<std::pair<int32_t, int32_t>> tags;  // An element and a physical group of it.
};

// Format 2 writes an element once for each of its groups.
Cells without_repeats(const Cells& cells) {
  const int width = cells.shape.vertices;
  std::vector<int32_t> sorted = cells.vertices;
  const auto key = [&](int64_t cell) { return std::span(sorted).subspan(cell * width, width); };
  std::vector<int32_t> order(cells.size());
  std::ranges::iota(order, 0);
  for (const int32_t cell : order) std::ranges::sort(key(cell));
  std::ranges::stable_sort(order, std::ranges::lexicographical_compare, key);
  std::vector<bool> repeated(order.size());
  for (size_t k = 1; k < order.size(); ++k) repeated[order[k]] = std::ranges::equal(key(order[k]), key(order[k - 1]));
  Cells unique{cells.shape};
  for (size_t k = 0; k < cells.vertices.size(); ++k) {
    if (!repeated[k / width]) unique.vertices.push_back(cells.vertices[k]);
  }
  return unique;
}

class Reader {
 public:
  explicit Reader(const std::filesystem::path& path) : in_(path) {}

  GmshMesh read() {
    while (in_.find_line()) {
      // Gmsh appends a view to a file with the whole mesh again.
      if (version_ != 0 && in_.word() == "$MeshFormat") break;
      if (version_ == 0 && in_.word() != "$MeshFormat" && in_.word() != "$Comments")
        in_.unexpected("$MeshFormat, with which a Gmsh mesh file starts");
      if (!in_.word().starts_with('$') || in_.word().starts_with("$End")) in_.unexpected("a section, such as $Nodes");
      const std::string name = in_.rest_of_line().substr(1);
      in_.end_line();
      read_section(name) ? in_.end_section(name) : in_.skip_section(name);
    }
    return finish();
  }

 private:
  bool read_section(const std::string& name) {
    if (name == "MeshFormat") {
      read_format();
    } else if (name == "PhysicalNames") {
      read_names();
    } else if (version_ == 4 && (name == "Entities" || name == "PartitionedEntities")) {
      read_entities(name != "Entities");
    } else if (name == "Nodes" || name == "ParametricNodes") {
      version_ == 4 ? read_node_blocks() : read_nodes(name != "Nodes");
    } else if (name == "Elements") {
      version_ == 4 ? read_element_blocks() : read_elements();
    } else {
      return false;
    }
    return true;
  }

  void read_format() {
    in_.find_line();
    const double version = in_.real("the version of the format");
    if (version != 4.1 && version != 4.2 && !(version >= 2 && version < 3))
      in_.fail(fmt::format("this is format {}; save the mesh as version 4.1 or 2.2 (gmsh -format msh41)", version));
    version_ = static_cast<int>(version);
    lists_embedded_ = version == 4.2;
    const bool binary = in_.integer("the file type", 0, 1) == 1;
    const int bytes = in_.integer("the data size", 4, 8);
    if (binary && bytes != 8 && (version_ == 2 || bytes != 4)) in_.fail("the data size must be 8");
    in_.end_line();
    if (binary) in_.become_binary(bytes);
  }

  int64_t read_count_line(std::string_view what) {
    in_.find_line();
    const int64_t count = in_.text_integer(what, 0, kMostInt);
    in_.end_line();
    return count;
  }

  void read_names() {
    for (int64_t left = read_count_line("the number of names"); left > 0; --left) {
      in_.find_line();
      PhysicalGroup& group = groups_.emplace_back();
      group.dimension = static_cast<int>(in_.text_integer("the dimension of a group", 0, 3));
      group.tag = std::abs(static_cast<int>(in_.text_integer("the tag of a group", -kMostInt, kMostInt)));
      group.name = in_.rest_of_line();
      if (group.name.size() < 2 || !group.name.starts_with('"') || !group.name.ends_with('"'))
        in_.fail("the name of a group must be in double quotes");
      group.name = group.name.substr(1, group.name.size() - 2);
    }
  }

  std::vector<int> read_tags(std::string_view count, std::string_view what) {
    std::vector<int> tags;
    // A sign only gives an orientation.
    for (int64_t left = in_.size(count); left > 0; --left) tags.push_back(std::abs(in_.integer(what)));
    return tags;
  }

  void read_entities(bool partitioned) {
    in_.begin_record();
    if (partitioned) {
      in_.size("the number of partitions");
      in_.begin_record();
      for (int64_t left = 2 * in_.size("the number of ghost entities", kMostInt); left > 0; --left) {
        in_.begin_record();
        in_.integer("a ghost entity");
      }
      in_.begin_record();
    }
    std::array<int64_t, 4> counts{};
    for (int64_t& count : counts) count = in_.size("a number of entities");
    in_.end_record();
    for (int dimension = 0; dimension < 4; ++dimension) {
      for (int64_t left = counts[dimension]; left > 0; --left) read_entity(dimension, partitioned);
    }
  }

  void read_entity(int dimension, bool partitioned) {
    in_.begin_record();
    const int tag = in_.integer("the tag of an entity");
    int parent_dimension = dimension;
    if (partitioned) {
      parent_dimension = in_.integer("the dimension of an entity's parent");
      in_.integer("the tag of an entity's parent");
      read_tags("the number of partitions", "a partition");
    }
    for (int k = 0; k < (dimension == 0 ? 3 : 6); ++k) in_.real("a coordinate");
    const std::vector<int> groups = read_tags("the number of physical tags", "a physical tag");
    // A cut between partitions inherits the tags of what it runs through.
    if (parent_dimension == dimension) groups_of_[{dimension, tag}] = groups;
    if (dimension > 0) read_tags("the number of bounding entities", "a bounding entity");
    if (dimension > 0 && lists_embedded_) {
      for (int64_t left = 2 * in_.size("the number of embedded entities", kMostInt); left > 0; --left)
        in_.integer("an embedded entity");
    }
    in_.end_record();
  }

  int64_t read_node_tag() { return version_ == 4 ? in_.size("a node's tag") : in_.integer("a node's tag", 0); }

  void add_node() {
    const int64_t tag = read_node_tag();
    if (std::ssize(nodes_) == kMostInt) in_.fail("there are too many nodes");
    if (!nodes_.emplace(tag, nodes_.size()).second) in_.fail(fmt::format("node {} is defined twice", tag));
  }

  void read_point() {
    for (int k = 0; k < 3; ++k) {
      points_.push_back(in_.real("a coordinate"));
      if (!std::isfinite(points_.back())) in_.fail("a coordinate is not finite");
    }
  }

  void skip_parameters(int count) {
    for (int k = 0; k < count; ++k) in_.real("a parametric coordinate");
  }

  void read_nodes(bool parametric) {
    for (int64_t left = read_count_line("the number of nodes"); left > 0; --left) {
      in_.begin_record();
      add_node();
      read_point();
      if (parametric) {
        const int dimension = in_.integer("the dimension of an entity", 0, 3);
        in_.integer("the tag of an entity");
        skip_parameters(dimension % 3);
      }
      in_.end_record();
    }
  }

  // Calls `read_block` after the first two numbers of each block. It returns how many items it has read.
  void read_blocks(std::string_view items, const auto& read_block) {
    in_.begin_record();
    int64_t blocks = in_.size("the number of blocks");
    const int64_t promised = in_.size(fmt::format("the number of {}", items));
    in_.size("the least tag");
    in_.size("the greatest tag");
    in_.end_record();
    int64_t found = 0;
    for (; blocks > 0; --blocks) {
      in_.begin_record();
      const int dimension = in_.integer("the dimension of an entity", 0, 3);
      found += read_block(dimension, in_.integer("the tag of an entity"));
    }
    if (found != promised) in_.fail(fmt::format("the section announces {} {}, but has {}", promised, items, found));
  }

  void read_node_blocks() {
    read_blocks("nodes", [&](int dimension, int /*entity*/) {
      const bool parametric = in_.integer("whether the nodes are parametric", 0, 1) == 1;
      const int64_t count = in_.size("the number of nodes");
      in_.end_record();
      for (int64_t k = 0; k < count; ++k) {
        in_.begin_record();
        add_node();
      }
      for (int64_t k = 0; k < count; ++k) {
        in_.begin_record();
        read_point();
        skip_parameters(parametric ? dimension : 0);
        in_.end_record();
      }
      return count;
    });
  }

  CellShape read_shape() {
    const int type = in_.integer("the type of an element", 1);
    constexpr int kPointType = 15, kPrismType = 6, kPyramidType = 7;
    if (type == kPointType) return kPoint;
    if (type < kPrismType) return kCellShapes[type];
    if (type <= kPyramidType)
      in_.fail(fmt::format("Stanchion does not support {}", type == kPrismType ? "prisms" : "pyramids"));
    in_.fail(fmt::format(
        "Stanchion does not support elements of type {}; for straight cells, set Mesh.ElementOrder = 1", type));
  }

  void add_element(const CellShape& shape, std::span<const int> groups) {
    Elements& elements = elements_[shape.dimension];
    if (elements.cells.vertices.empty()) elements.cells.shape = shape;
    if (elements.cells.shape != shape) {
      in_.fail(fmt::format("the mesh has both {} and {} elements, but Stanchion needs one shape",
                           elements.cells.shape.name, shape.name));
    }
    if (std::ssize(elements.cells.vertices) > kMostInt - shape.vertices) in_.fail("there are too many elements");
    for (const int group : groups) {
      if (group != 0) elements.tags.emplace_back(elements.cells.size(), group);
    }
    const size_t first = elements.cells.vertices.size();
    elements.cells.vertices.resize(first + shape.vertices);
    for (int k = 0; k < shape.vertices; ++k) {
      const int64_t tag = read_node_tag();
      const auto node = nodes_.find(tag);
      if (node == nodes_.end()) in_.fail(fmt::format("an element has the node {}, which is not defined", tag));
      elements.cells.vertices[first + other_order(shape, k)] = node->second;
    }
    in_.end_record();
  }

  // Text has the type in each element, and a binary file before each run of elements.
  void read_elements() {
    CellShape shape;
    int tags = 0, run = 0;
    for (int64_t left = read_count_line("the number of elements"); left > 0; --left, --run) {
      in_.begin_record();
      if (!in_.binary()) in_.integer("an element's tag");
      if (run == 0) {
        shape = read_shape();
        run = in_.binary() ? in_.integer("the number of elements", 1, static_cast<int>(left)) : 1;
        tags = in_.integer("the number of tags", 0);
      }
      if (in_.binary()) in_.integer("an element's tag");
      const int group = tags > 0 ? std::abs(in_.integer("a physical tag")) : 0;
      for (int k = 1; k < tags; ++k) in_.integer("a tag");
      add_element(shape, {&group, 1});
    }
  }

  void read_element_blocks() {
    read_blocks("elements", [&](int dimension, int entity) {
      const CellShape shape = read_shape();
      if (shape.dimension != dimension)
        in_.fail(fmt::format("an entity of dimension {} has {} elements", dimension, shape.name));
      const int64_t count = in_.size("the number of elements");
      in_.end_record();
      const std::vector<int>& groups = groups_of_[{dimension, entity}];
      for (int64_t k = 0; k < count; ++k) {
        in_.begin_record();
        in_.size("an element's tag");
        add_element(shape, groups);
      }
      return count;
    });
  }

  GmshMesh finish() {
    int top = 3;
    while (top > 0 && elements_[top].cells.vertices.empty()) --top;
    if (top == 0) in_.fail("the file has no cells; Gmsh must make the mesh before it saves it");
    GmshMesh mesh{.cells = without_repeats(elements_[top].cells), .groups = std::move(groups_)};
    const auto above = std::ranges::subrange(groups_of_.lower_bound({top + 1, 0}), groups_of_.end());
    mesh.hollow = !above.empty() && !elements_[top].tags.empty() &&
                  std::ranges::all_of(above, [](const auto& entity) { return entity.second.empty(); });
    // The centre of an arc, say, is a node of no cell.
    std::vector<int32_t> numbers(nodes_.size(), -1);
    for (const int32_t node : mesh.cells.vertices) numbers[node] = 0;
    for (size_t node = 0; node < numbers.size(); ++node) {
      if (numbers[node] < 0) continue;
      numbers[node] = static_cast<int32_t>(mesh.points.size() / 3);
      mesh.points.append_range(std::span(points_).subspan(3 * node, 3));
    }
    for (int32_t& node : mesh.cells.vertices) node = numbers[node];
    for (int dimension = 0; dimension <= top; ++dimension) {
      const Cells& all = elements_[dimension].cells;
      TaggedEntities& tagged = mesh.tagged[dimension];
      tagged.entities.shape = all.shape;
      for (const auto& [element, group] : elements_[dimension].tags) {
        const auto nodes =
            std::span(all.vertices).subspan(size_t{1} * element * all.shape.vertices, all.shape.vertices);
        if (std::ranges::any_of(nodes, [&](int32_t node) { return numbers[node] < 0; })) continue;
        for (const int32_t node : nodes) tagged.entities.vertices.push_back(numbers[node]);
        tagged.tags.push_back(group);
      }
    }
    return mesh;
  }

  GmshInput in_;
  int version_ = 0;
  bool lists_embedded_ = false;
  std::vector<PhysicalGroup> groups_;
  std::map<std::pair<int, int>, std::vector<int>> groups_of_;  // By an entity's dimension and tag.
  std::unordered_map<int64_t, int32_t> nodes_;                 // From tags to positions.
  std::vector<double> points_;
  std::array<Elements, 4> elements_;
};

}  // namespace

GmshMesh read_gmsh(const std::filesystem::path& path) { return Reader(path).read(); }

}  // namespace stanchion::io
