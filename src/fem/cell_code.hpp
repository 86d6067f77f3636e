// The part of a kernel that evaluates a graph on a cell, or on the two cells of a facet.
#pragma once

#include "fem/device_mesh.hpp"

namespace stanchion::fem {

using sparse::Kernel;
using sparse::Place;
using sparse::Type;
using sparse::Value;

// A compiled kernel, with the arrays that its code depends on.
struct Program {
  void* kernel = nullptr;
  Buffer tables;
  std::vector<Buffer> maps;

  // The arguments for CellCode's parameters. The kernel's own follow.
  sparse::Call start_call(DeviceMesh& mesh, sparse::Grid grid, const Inputs& inputs, const Buffer& constants) const;
};

// Checks the inputs against what they are for, and copies their constants into a buffer.
void stage_inputs(sparse::Device& device, const Inputs& inputs, const Spaces& coefficients, const Buffer& constants);

// A point or a function of a table, which may be known when the kernel is written.
struct Index {
  Value value = 0;
  int known = -1;
  int lanes = 1;  // On a CPU, so many consecutive points at once. Those past the end repeat the last.

  static Index of(int number) { return {number, number}; }
};

// A sum in a kernel, which starts without terms.
class Sum {
 public:
  void add(const Value& term) { value_ = value_ ? *value_ + term : term; }
  // A factor that is missing is zero.
  void add(const std::optional<Value>& factor, const Value& other) {
    if (factor) add(other * *factor);
  }
  const std::optional<Value>& value() const { return value_; }
  Value or_zero(Kernel& k) const { return value_ ? *value_ : k.zero(k.real); }

 private:
  std::optional<Value> value_;
};

class CellCode {
 public:
  // Declares the kernel's first parameters.
  CellCode(Kernel& k, const Mesh& mesh, const Graph& graph, const Spaces& coefficients, const Spaces& arguments);

  void enter(int side, const Value& cell, const Value& variant);
  // The mesh's number for a node of the cell.
  Value node(const Nodes& nodes, int side, const Index& local) const;
  // Missing if it is known to be zero.
  std::optional<Value> entry(const Table& table, int side, const Index& point, const Index& function);

  // Writes the part of these nodes that is the same at every point, and then the rest for one point.
  void prepare(std::span<const int> roots);
  void evaluate(std::span<const int> roots, const Index& point);
  // How many points `evaluate` should take at once.
  int lanes_for(std::span<const int> roots, int points) const;
  const Value& operator[](int node) const { return values_[node]; }

  Program load(DeviceMesh& mesh) const;

 private:
  using DofsKey = std::tuple<Operation, int, int, int>;

  const std::vector<Value>& dofs_of(const Node& node);
  Value compute(const Node& node, const Index& point);

  Kernel& k_;
  const Mesh& mesh_;
  const Graph& graph_;
  const Spaces& spaces_;
  Value coordinates_;
  Value constants_;
  Value table_values_;
  std::vector<Value> coefficients_;
  std::vector<std::shared_ptr<const Indices>> maps_;
  std::vector<Value> map_values_;
  std::array<Value, 2> cells_;
  std::array<Value, 2> variants_;
  std::vector<double> tables_;
  std::map<Table, int> table_starts_;
  std::map<DofsKey, std::vector<Value>> dofs_;
  std::vector<Value> values_;
};

}  // namespace stanchion::fem
