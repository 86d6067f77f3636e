// Gmsh's files and VTK's.
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "held.hpp"
#include "io/gmsh.hpp"
#include "io/vtk.hpp"

namespace stanchion::python {
namespace {

using Ints = nb::ndarray<nb::numpy, int32_t>;
using Table = nb::ndarray<const double, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

Ints to_ints(std::vector<int32_t> values, std::initializer_list<size_t> shape) {
  const auto owner = std::make_shared<std::vector<int32_t>>(std::move(values));
  return {owner->data(), shape, hold(owner)};
}

Ints to_rows(io::Cells& cells) {
  const auto count = static_cast<size_t>(cells.size());
  return to_ints(std::move(cells.vertices), {count, static_cast<size_t>(cells.shape.vertices)});
}

Reals to_rows(std::vector<double> values, size_t width) {
  const size_t count = values.size() / width;
  return to_numpy(std::move(values), {count, width});
}

// The cells' name, the points, the cells, the entities and tags of each dimension, the named groups and `hollow`.
auto read_gmsh(const nb::bytes& path) {
  io::GmshMesh mesh = [name = from_bytes(path)] {
    const WithoutGil released;
    return io::read_gmsh(name);
  }();
  std::vector<std::tuple<Ints, Ints>> tagged;
  for (auto& [entities, tags] : mesh.tagged) tagged.emplace_back(to_rows(entities), to_ints(tags, {tags.size()}));
  std::vector<std::tuple<nb::bytes, int, int>> groups;
  for (const auto& [dimension, tag, name] : mesh.groups)
    groups.emplace_back(nb::bytes(name.data(), name.size()), dimension, tag);
  return std::tuple{to_text(mesh.cells.shape.name),
                    to_rows(std::move(mesh.points), 3),
                    to_rows(mesh.cells),
                    tagged,
                    groups,
                    mesh.hollow};
}

void make_grid(io::LagrangeGrid* grid, const std::string& cell, const Flat<const double>& vertices,
               const Flat<const int32_t>& cells, int degree, bool continuous) {
  const auto* shape = std::ranges::find(io::kCellShapes, cell, &io::CellShape::name);
  if (shape == io::kCellShapes.end()) throw nb::value_error("there is no such cell");
  const WithoutGil released;
  new (grid) io::LagrangeGrid(span_of(vertices), {*shape, {std::from_range, span_of(cells)}}, degree, continuous);
}

Reals sample(const io::LagrangeGrid& grid, const Table& values, const Flat<const int32_t>& unknowns,
             const Flat<const double>& basis) {
  const int components = static_cast<int>(values.shape(1));
  return to_rows(grid.sample({{values.data(), values.size()}, components, span_of(unknowns), span_of(basis)}),
                 components);
}

void write_vtu(const io::LagrangeGrid& grid, const nb::bytes& path,
               const std::vector<std::tuple<std::string, bool, Table>>& fields) {
  std::vector<io::VtkArray> arrays;
  arrays.reserve(fields.size());
  for (const auto& [name, on_cells, values] : fields)
    arrays.push_back({name, on_cells, static_cast<int>(values.shape(1)), {values.data(), values.size()}});
  const std::string name = from_bytes(path);
  const WithoutGil released;
  io::write_vtu(name, grid, arrays);
}

}  // namespace

void bind_mesh_files(nb::module_& module) {
  using io::LagrangeGrid;
  module.def("read_gmsh", read_gmsh);
  nb::class_<LagrangeGrid>(module, "LagrangeGrid")
      .def("__init__", make_grid)
      .def("reference", [](const LagrangeGrid& grid) { return to_rows(grid.reference, 3); })
      .def("points", [](const LagrangeGrid& grid) { return to_rows(grid.points, 3); })
      .def("sample", sample)
      .def("write", write_vtu);
  nb::class_<io::VtkSeries>(module, "VtkSeries")
      .def("__init__",
           [](io::VtkSeries* series, const nb::bytes& path) { new (series) io::VtkSeries(from_bytes(path)); })
      .def("add", &io::VtkSeries::add);
}

}  // namespace stanchion::python
