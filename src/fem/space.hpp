// A function space: one or more fields, each a number of copies of a scalar Lagrange element.
#pragma once

#include "fem/mesh.hpp"

namespace stanchion::fem {

struct Field {
  const Nodes* nodes = nullptr;
  int components = 1;
  int first_dof = 0;  // Component c at node n is the dof first_dof + components * n + c.
};

class Space {
 public:
  struct Element {
    Layout layout;
    int components;
    std::vector<Point> points;  // Of its nodes, in the reference cell.
  };

  Space(std::shared_ptr<const Mesh> mesh, std::vector<Element> elements);

  const Mesh& mesh() const { return *mesh_; }
  const std::vector<Field>& fields() const { return fields_; }
  int size() const { return size_; }
  // The components are counted through all the fields. Gives the field, and the component within it.
  std::pair<int, int> find_component(int component) const;

  // A matrix has blocks of this many dofs: those at a node if there is one field, and otherwise 1.
  int block_size() const;
  // The blocks of each cell.
  std::shared_ptr<const Indices> cell_blocks() const;

  std::vector<Point> node_points(int field) const;
  // The nodes on these entities and on their borders, in rising order.
  Indices nodes_on(int field, int dimension, IndexSpan entities) const;

 private:
  std::shared_ptr<const Mesh> mesh_;
  std::vector<Element> elements_;
  std::vector<Field> fields_;
  int size_ = 0;
};

}  // namespace stanchion::fem
