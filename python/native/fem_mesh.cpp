// Meshes, spaces and forms: all of finite elements that is on the host.
#include "fem.hpp"
#include "fem/locator.hpp"

namespace stanchion::python {
namespace {

using fem::Graph;
using fem::Mesh;
using fem::Point;
using fem::Space;
using Points = const nb::ndarray<const double, nb::shape<-1, 3>, nb::c_contig, nb::device::cpu>&;
using MeshHandle = const std::shared_ptr<Mesh>&;

std::span<const Point> points_of(Points array) {
  return {reinterpret_cast<const Point*>(array.data()), array.shape(0)};
}

Reals from_points(std::span<const Point> points) {
  const auto* first = reinterpret_cast<const double*>(points.data());
  return to_numpy(std::vector(first, first + 3 * points.size()), {points.size(), 3});
}

void bind_spaces(nb::module_& module) {
  using Element = std::tuple<fem::Layout, int, std::vector<Point>>;
  nb::class_<Space>(module, "Space")
      .def("__init__",
           [](Space* self, MeshHandle mesh, const std::vector<Element>& given) {
             std::vector<Space::Element> elements;
             for (const auto& [layout, components, points] : given) elements.push_back({layout, components, points});
             new (self) Space(mesh, std::move(elements));
           })
      .def("size", &Space::size)
      .def("first_dof", [](const Space& self, int field) { return self.fields().at(field).first_dof; })
      .def("node_count", [](const Space& self, int field) { return self.fields().at(field).nodes->count; })
      .def("cell_nodes",
           [](const Space& self, int field) {
             const auto& nodes = self.fields().at(field).nodes->of_cells;
             return view(*nodes, nodes);
           })
      .def("node_points", [](const Space& self, int field) { return from_points(self.node_points(field)); })
      .def("nodes_on", [](const Space& self, int field, int dimension, Integers entities) {
        return view(self.nodes_on(field, dimension, span_of(entities)));
      });

  nb::class_<fem::Locator>(module, "Locator")
      .def(nb::init<std::shared_ptr<Mesh>>())
      .def("cells_at", [](const fem::Locator& self, Points points, double tolerance) {
        fem::Indices cells;
        fem::Indices starts{0};
        for (const Point& point : points_of(points)) {
          cells.append_range(self.cells_at(point, tolerance));
          starts.push_back(static_cast<int>(cells.size()));
        }
        return std::pair{view(std::move(cells)), view(std::move(starts))};
      });
}

}  // namespace

void bind_meshes(nb::module_& module) {
  nb::class_<Mesh>(module, "Mesh")
      .def("points", [](const Mesh& self) { return from_points(self.points()); })
      .def("move", [](Mesh& self, Points points) { self.move(points_of(points)); })
      .def("version", &Mesh::version)
      .def("cells", [](const Mesh& self) { return view(*self.cells(), self.cells()); })
      .def("vertex_origins", [](const Mesh& self) { return view(fem::Indices(self.origins().vertices)); })
      .def("cell_origins", [](const Mesh& self) { return view(fem::Indices(self.origins().cells)); })
      .def("count",
           [](const Mesh& self, int dimension) {
             if (dimension == 0) return static_cast<int>(self.points().size());
             return dimension == self.cell().dimension ? self.cell_count() : self.entities(dimension).count();
           })
      .def("boundary_facets", [](const Mesh& self) { return view(fem::Indices(self.boundary().facets)); })
      .def("vertices_of", [](const Mesh& self, int dimension,
                             Integers entities) { return view(self.vertices_of(dimension, span_of(entities))); })
      .def("find_entities", [](const Mesh& self, int dimension,
                               Integers vertices) { return view(find_entities(self, dimension, span_of(vertices))); })
      .def("pull_back", [](const Mesh& self, Points points, Integers cells) {
        std::vector<Point> found;
        for (size_t n = 0; n < std::min(cells.size(), points.shape(0)); ++n) {
          found.push_back(
              pull_back(self, self.place_of(self.cell().dimension, cells(n)), points_of(points)[n]).reference);
        }
        return from_points(found);
      });
  module.def("make_mesh", [](std::string_view cell, int dimension, const Flat<const double>& points, Integers cells) {
    return make_mesh(fem::cell_named(cell), dimension, span_of(points), span_of(cells));
  });
  module.def("make_grid", [](std::string_view cell, int dimension, const Point& low, const Point& high,
                             const std::array<int, 3>& intervals, int diagonal) {
    return make_grid(fem::cell_named(cell), dimension, low, high, intervals, static_cast<fem::Diagonal>(diagonal));
  });
  module.def("facet_symmetries", [](std::string_view cell) { return fem::cell_named(cell).facet_symmetries; });
  bind_spaces(module);
}

void bind_forms(nb::module_& module) {
  using enum fem::Operation;
  nb::enum_<fem::Operation>(module, "Terminal")
      .value("CONSTANT", kConstant)
      .value("REFERENCE", kReference)
      .value("COORDINATE", kCoordinate)
      .value("COEFFICIENT", kCoefficient)
      .value("ARGUMENT", kArgument);
  nb::class_<Graph>(module, "Graph")
      .def(nb::init<>())
      .def("add_table",
           [](Graph& self, const nb::ndarray<const double, nb::ndim<3>, nb::c_contig, nb::device::cpu>& table) {
             const auto extent = [&](size_t axis) { return static_cast<int>(table.shape(axis)); };
             return self.add_table({extent(0), extent(1), extent(2), {table.data(), table.data() + table.size()}});
           })
      .def("literal", &Graph::literal)
      .def("terminal", &Graph::terminal)
      .def("apply", [](Graph& self, std::string_view name, const std::vector<fem::Indices>& operands) {
        fem::Indices nodes;
        for (size_t n = 0; n < operands.at(0).size(); ++n) {
          const auto operand = [&](size_t k) { return k < operands.size() ? operands[k].at(n) : -1; };
          nodes.push_back(self.apply(name, operand(0), operand(1), operand(2)));
        }
        return nodes;
      });

  nb::enum_<fem::Measure>(module, "Measure")
      .value("cell", fem::Measure::kCell)
      .value("exterior_facet", fem::Measure::kExteriorFacet)
      .value("interior_facet", fem::Measure::kInteriorFacet);
  nb::class_<fem::Form>(module, "Form")
      .def("__init__",
           [](fem::Form* self, fem::Spaces arguments, fem::Spaces coefficients, int constants) {
             new (self) fem::Form{std::move(arguments), std::move(coefficients), constants};
           })
      .def(
          "add_integral",
          [](fem::Form& self, const Mesh& mesh, fem::Measure measure, const std::optional<fem::Indices>& entities,
             Graph graph, int root, std::vector<double> weights) {
            std::vector<fem::Term> terms = factor_arguments(graph, root);
            self.integrals.push_back(
                {make_domain(mesh, measure, entities), std::move(graph), std::move(terms), std::move(weights)});
            return self.integrals.back().domain.count;
          },
          nb::arg("mesh"), nb::arg("measure"), nb::arg("entities").none(), nb::arg("graph"), nb::arg("root"),
          nb::arg("weights"));
}

}  // namespace stanchion::python
