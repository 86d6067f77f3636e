#include "fem/cell_code.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "fem/elementary.hpp"

namespace stanchion::fem {
namespace {

using enum Operation;

// The entry, if it is the same wherever an index is not known.
std::optional<double> known_entry(const Table& table, const Index& point, const Index& function) {
  const double first = table.at(0, std::max(point.known, 0), std::max(function.known, 0));
  for (int variant = 0; variant < table.variants; ++variant) {
    for (int p = 0; p < (point.known < 0 ? table.points : 1); ++p) {
      for (int f = 0; f < (function.known < 0 ? table.functions : 1); ++f) {
        if (table.at(variant, std::max(p, point.known), std::max(f, function.known)) != first) return std::nullopt;
      }
    }
  }
  return first;
}

// Swaps the points and the functions, so that a vector of points is one load.
Table with_adjacent_points(const Table& table, int lanes) {
  Table swapped{table.variants, table.functions, (table.points + lanes - 1) / lanes * lanes, {}};
  for (int variant = 0; variant < table.variants; ++variant) {
    for (int f = 0; f < table.functions; ++f) {
      for (int p = 0; p < swapped.functions; ++p)
        swapped.values.push_back(table.at(variant, std::min(p, table.points - 1), f));
    }
  }
  return swapped;
}

// Lanes cannot take different branches, or have a variable each.
bool is_straight_code(std::string_view function, size_t arity, Type real) {
  using codegen::kernel::Op;
  Kernel trial("trial", false, real);
  call_library(trial, function, std::vector(arity, trial.scalar(real)));
  return std::ranges::none_of(trial.instructions, [](const auto& instruction) {
    return instruction.op == Op::Variable || instruction.op >= Op::If;
  });
}

}  // namespace

sparse::Call Program::start_call(DeviceMesh& mesh, sparse::Grid grid, const Inputs& inputs,
                                 const Buffer& constants) const {
  sparse::Call call{mesh.device().real()};
  pass(call, grid.count);
  pass(call, grid.share);
  for (const Buffer* buffer : {&mesh.coordinates(), &constants, &tables}) pass(call, *buffer);
  for (const Buffer& buffer : inputs.coefficients) pass(call, buffer);
  for (const Buffer& buffer : maps) pass(call, buffer);
  return call;
}

void stage_inputs(sparse::Device& device, const Inputs& inputs, const Spaces& coefficients, const Buffer& constants) {
  const auto fits = [&](const Buffer& values, const auto& space) {
    return values.size == space->size() && values.type == device.real();
  };
  if (!std::ranges::equal(inputs.coefficients, coefficients, fits) || std::ssize(inputs.constants) != constants.size) {
    throw Error("the values do not fit the form's coefficients and constants");
  }
  device.upload(constants, inputs.constants);
}

CellCode::CellCode(Kernel& k, const Mesh& mesh, const Graph& graph, const Spaces& coefficients, const Spaces& arguments)
    : k_(k),
      mesh_(mesh),
      graph_(graph),
      spaces_(coefficients),
      coordinates_(k.array(k.real)),
      constants_(k.array(k.real)),
      table_values_(k.array(k.real)),
      maps_{mesh.cells()},
      values_(graph.size()) {
  for (const Spaces* spaces : {&coefficients, &arguments}) {
    for (const auto& space : *spaces) {
      for (const Field& field : space->fields()) {
        if (!std::ranges::contains(maps_, field.nodes->of_cells)) maps_.push_back(field.nodes->of_cells);
      }
    }
  }
  constexpr size_t kMostArrays = sparse::Launch::kMostArguments - 13;
  if (coefficients.size() + maps_.size() > kMostArrays) {
    throw Error(fmt::format("the form has {} functions, and at most {} fit in a kernel: join some in a vector space",
                            coefficients.size(), kMostArrays - maps_.size()));
  }
  for (size_t n = 0; n < coefficients.size(); ++n) coefficients_.push_back(k.array(k.real));
  for (size_t n = 0; n < maps_.size(); ++n) map_values_.push_back(k.array(Type::Int));
}

void CellCode::enter(int side, const Value& cell, const Value& variant) {
  cells_.at(side) = cell;
  variants_.at(side) = variant;
}

Value CellCode::node(const Nodes& nodes, int side, const Index& local) const {
  const Value& map = map_values_.at(std::ranges::find(maps_, nodes.of_cells) - maps_.begin());
  return map[cells_[side] * nodes.in_cell + local.value];
}

std::optional<Value> CellCode::entry(const Table& table, int side, const Index& point, const Index& function) {
  if (point.lanes > 1 && table.points > 1)
    return entry(with_adjacent_points(table, point.lanes), side, function, {point.value});
  if (const auto known = known_entry(table, point, function)) {
    return *known == 0 ? std::nullopt : std::optional(k_.constant(k_.real, *known));
  }
  const auto [start, is_new] = table_starts_.try_emplace(table, static_cast<int>(tables_.size()));
  if (is_new) tables_.append_range(table.values);
  Sum place;
  int offset = start->second;
  if (table.variants > 1) place.add(variants_[side] * (table.points * table.functions));
  for (const auto& [index, count, stride] :
       {std::tuple(point, table.points, table.functions), {function, table.functions, 1}}) {
    if (count == 1) continue;
    index.known < 0 ? place.add(index.value * stride) : void(offset += index.known * stride);
  }
  return table_values_[place.value() ? *place.value() + offset : Value(offset)];
}

const std::vector<Value>& CellCode::dofs_of(const Node& terminal) {
  std::vector<Value>& dofs = dofs_[{terminal.operation, terminal.source, terminal.component, terminal.side}];
  if (!dofs.empty()) return dofs;
  Field field{&mesh_.nodes({1, 0, 0, 0}), mesh_.dimension(), terminal.component};
  if (terminal.operation == kCoefficient) {
    const Space& space = *spaces_.at(terminal.source);
    const auto [number, component] = space.find_component(terminal.component);
    field = space.fields()[number];
    field.first_dof += component;
  }
  const Value& values = terminal.operation == kCoefficient ? coefficients_[terminal.source] : coordinates_;
  for (int i = 0; i < field.nodes->in_cell; ++i) {
    dofs.push_back(values[node(*field.nodes, terminal.side, Index::of(i)) * field.components + field.first_dof]);
  }
  return dofs;
}

Value CellCode::compute(const Node& node, const Index& point) {
  std::vector<Value> in;
  for (const int operand : node.operands) {
    if (operand >= 0) in.push_back(values_[operand]);
  }
  switch (node.operation) {
    case kLiteral: return real_constant(k_, node.literal);
    case kConstant: return constants_[node.source];
    case kReference: return entry(graph_.table(node.table), node.side, point, Index::of(0)).value_or(k_.zero(k_.real));
    case kCoordinate:
    case kCoefficient: {
      Sum sum;
      const std::vector<Value>& dofs = dofs_of(node);
      for (int i = 0; i < std::ssize(dofs); ++i) {
        sum.add(entry(graph_.table(node.table), node.side, point, Index::of(i)), dofs[i]);
      }
      return sum.or_zero(k_);
    }
    case kAdd: return in[0] + in[1];
    case kMultiply: return in[0] * in[1];
    case kDivide: return in[0] / in[1];
    case kLess: return in[0] < in[1];
    case kAtMost: return in[0] <= in[1];
    case kEqual: return in[0] == in[1];
    case kAnd: return in[0] & in[1];
    case kOr: return in[0] | in[1];
    case kNot: return !in[0];
    case kSelect: return select(in[0], in[1], in[2]);
    case kAbs: return abs(in[0]);
    case kSqrt: return sqrt(in[0]);
    case kLibrary: return call_library(k_, kLibraryFunctions.at(node.source), in);
    default: throw Error("an expression with a test or trial function has no value");
  }
}

void CellCode::prepare(std::span<const int> roots) {
  const std::vector<bool> needed = graph_.needed_by(roots);
  for (int id = 0; id < graph_.size(); ++id) {
    if (!needed[id]) continue;
    if (graph_[id].operation == kCoordinate || graph_[id].operation == kCoefficient) dofs_of(graph_[id]);
    if (!graph_.varies(id)) values_[id] = compute(graph_[id], Index::of(0));
  }
}

void CellCode::evaluate(std::span<const int> roots, const Index& point) {
  const std::vector<bool> needed = graph_.needed_by(roots);
  for (int id = 0; id < graph_.size(); ++id) {
    if (needed[id] && graph_.varies(id)) values_[id] = compute(graph_[id], point);
  }
}

int CellCode::lanes_for(std::span<const int> roots, int points) const {
  constexpr int kLeast = 4;
  if (k_.gpu || points < kLeast - 1) return 1;
  const std::vector<bool> needed = graph_.needed_by(roots);
  int lanes = kLeast;
  for (int id = 0; id < graph_.size(); ++id) {
    const Node& node = graph_[id];
    if (!needed[id] || !graph_.varies(id) || node.operation != kLibrary) continue;
    if (!is_straight_code(kLibraryFunctions.at(node.source), node.operands[1] < 0 ? 1 : 2, k_.real)) return 1;
    // A polynomial is one long chain, and a second vector fills the waits.
    if (points > kLeast) lanes = 2 * kLeast;
  }
  return lanes;
}

Program CellCode::load(DeviceMesh& mesh) const {
  sparse::Device& device = mesh.device();
  Program program{device.load(k_), device.allocate(device.real(), std::ssize(tables_))};
  device.upload(program.tables, tables_);
  for (const auto& map : maps_) program.maps.push_back(mesh.resident(map));
  return program;
}

}  // namespace stanchion::fem
