// All of finite elements that is on a device.
#include "fem.hpp"

#include <fmt/core.h>

#include "fem/evaluator.hpp"
#include "sparse/vectors.hpp"

namespace stanchion::python {
namespace {

using sparse::Device;
using Assembler = Held<fem::Assembler>;
using Constraints = Held<fem::Constraints>;
using Entries = Held<sparse::Csr>;
using Evaluator = Held<fem::Evaluator>;
using System = Held<fem::System>;
using FormHandle = const std::shared_ptr<const fem::Form>&;
using Buffers = std::vector<const Vector*>;
using Given = std::pair<Buffers, std::vector<double>>;

std::vector<sparse::Buffer> unwrap(const Buffers& vectors) {
  std::vector<sparse::Buffer> buffers;
  for (const Vector* vector : vectors) buffers.push_back(*vector->value);
  return buffers;
}

fem::Inputs unwrap(const Given& given) { return {unwrap(given.first), given.second}; }

std::pair<int, double> describe(const sparse::Report& report) { return {report.iterations, report.residual}; }

void print_step(int step, double residual) {
  const nb::gil_scoped_acquire acquired;
  nb::print(fmt::format("{:3} Newton residual {:.12e}", step, residual).c_str());
}

void bind_assembly(nb::module_& module) {
  nb::class_<FemMesh>(module, "DeviceMesh")
      .def("__init__", [](FemMesh* self, std::shared_ptr<Processor> processor, const std::shared_ptr<fem::Mesh>& mesh) {
        new (self) FemMesh(std::move(processor), [&](Device& device) { return fem::DeviceMesh(device, mesh); });
      });

  nb::class_<fem::Condition>(module, "Condition")
      .def("__init__", [](fem::Condition* self, Integers dofs, Integers sources) {
        new (self) fem::Condition{{std::from_range, span_of(dofs)}, {std::from_range, span_of(sources)}};
      });
  nb::class_<Constraints>(module, "Constraints")
      .def("__init__",
           [](Constraints* self, const FemMesh& mesh, int size, const std::vector<fem::Condition>& conditions) {
             new (self) Constraints(mesh.processor,
                                    [&](Device& device) { return fem::Constraints(device, size, conditions); });
           })
      .def(
          "set",
          [](const Constraints& self, const Vector& x, const Buffers& values, double scale, const Vector* x0) {
            self.use(
                [&](auto& own, Device&) { own.set(*x.value, unwrap(values), scale, x0 ? x0->value.get() : nullptr); });
          },
          nb::arg("x"), nb::arg("values"), nb::arg("scale"), nb::arg("x0").none());

  nb::class_<Entries>(module, "Entries")
      .def("__init__",
           [](Entries* self, const Assembler& form) {
             new (self) Entries(form.processor, [&](Device&) { return form.value->make_matrix(); });
           })
      .def("clear",
           [](const Entries& self) { self.use([](auto& own, Device& device) { fill(device, own.values, 0); }); })
      .def(
          "constrain",
          [](const Entries& self, const Constraints& rows, const Constraints& columns, double diagonal) {
            self.use([&](auto& own, Device& device) { constrain(device, own, *rows.value, *columns.value, diagonal); });
          })
      .def("read", [](const Entries& self) {
        sparse::HostEntries host = self.use([](auto& own, Device& device) { return download(device, own); });
        const size_t size = host.values.size();
        return std::tuple{to_numpy(std::move(host.values), {size}), view(std::move(host.indices)),
                          view(std::move(host.starts))};
      });

  nb::class_<Assembler>(module, "Assembler")
      .def(
          "__init__",
          [](Assembler* self, const FemMesh& mesh, FormHandle form) {
            new (self) Assembler(mesh.processor, [&](Device&) { return fem::Assembler(*mesh.value, form); });
          },
          nb::keep_alive<1, 2>())
      .def("scalar",
           [](const Assembler& self, const Given& given) {
             return self.use([&](auto& own, Device&) { return own.scalar(unwrap(given)); });
           })
      .def("add_vector",
           [](const Assembler& self, const Given& given, const Vector& b) {
             self.use([&](auto& own, Device&) { own.add_vector(unwrap(given), *b.value); });
           })
      .def("add_matrix",
           [](const Assembler& self, const Given& given, const Entries& matrix) {
             self.use([&](auto& own, Device&) { own.add_matrix(unwrap(given), *matrix.value); });
           })
      .def("add_product", [](const Assembler& self, const Given& given, const Vector& x, const Vector& b) {
        self.use([&](auto& own, Device&) { own.add_product(unwrap(given), *x.value, *b.value); });
      });

  nb::class_<Evaluator>(module, "Evaluator")
      .def(
          "__init__",
          [](Evaluator* self, const FemMesh& mesh, const fem::Spaces& coefficients, int constants,
             const fem::Graph& graph, const std::vector<int>& components, int points) {
            const auto expression =
                std::make_shared<fem::Expression>(coefficients, constants, graph, components, points);
            new (self) Evaluator(mesh.processor, [&](Device&) { return fem::Evaluator(*mesh.value, expression); });
          },
          nb::keep_alive<1, 2>())
      .def("evaluate",
           [](const Evaluator& self, const Given& given, Integers cells) {
             std::vector<double> values = self.use([&](auto& own, Device& device) {
               return read_vector(device, own.evaluate(unwrap(given), span_of(cells)));
             });
             const size_t size = values.size();
             return to_numpy(std::move(values), {size});
           })
      .def("interpolate", [](const Evaluator& self, const Given& given, Integers cells, const fem::Space& space,
                             int field, int first_component, const Vector& u) {
        self.use([&](auto& own, Device&) {
          own.interpolate(unwrap(given), span_of(cells), space.fields().at(field), first_component, *u.value);
        });
      });
}

void bind_settings(nb::module_& module) {
  using fem::LinearSettings;
  using fem::NewtonSettings;
  nb::class_<LinearSettings>(module, "LinearSettings")
      .def("__init__",
           [](LinearSettings* self, std::string_view method, std::string_view preconditioner) {
             new (self) LinearSettings{.method = sparse::method_named(method),
                                       .preconditioner = sparse::preconditioning_named(preconditioner),
                                       .poll = check_signals};
           })
      .def_rw("restart", &LinearSettings::restart)
      .def_rw("tolerance", &LinearSettings::tolerance)
      .def_rw("absolute_tolerance", &LinearSettings::absolute_tolerance)
      .def_rw("most_iterations", &LinearSettings::most_iterations)
      .def_rw("null_space", &LinearSettings::null_space);
  nb::class_<NewtonSettings>(module, "NewtonSettings")
      .def("__init__",
           [](NewtonSettings* self, bool line_search, bool prints) {
             new (self) NewtonSettings{.line_search = line_search, .monitor = prints ? print_step : nullptr};
           })
      .def_rw("tolerance", &NewtonSettings::tolerance)
      .def_rw("absolute_tolerance", &NewtonSettings::absolute_tolerance)
      .def_rw("step_tolerance", &NewtonSettings::step_tolerance)
      .def_rw("most_steps", &NewtonSettings::most_steps)
      .def_rw("damping", &NewtonSettings::damping);
}

void bind_problems(nb::module_& module) {
  nb::class_<System>(module, "System")
      .def("__init__",
           [](System* self, const fem::Space& space, const Entries& entries, const Constraints& constraints,
              const fem::LinearSettings& settings) {
             new (self) System(entries.processor, [&](Device& device) {
               return fem::System(device, space, *entries.value, constraints.value->mask(), settings);
             });
           })
      .def("update",
           [](const System& self, const Constraints& constraints) {
             self.use([&](auto& own, Device&) {
               own.set_mask(constraints.value->mask());
               own.update();
             });
           })
      .def("solve", [](const System& self, const Vector& b, const Vector& x, bool transposed) {
        return self.use([&](auto& own, Device&) { return describe(own.solve(*b.value, *x.value, transposed)); });
      });

  nb::class_<FemProblem>(module, "Problem")
      .def(
          "__init__",
          [](FemProblem* self, const FemMesh& mesh, FormHandle matrix, FormHandle vector,
             const std::vector<fem::Condition>& conditions, const fem::LinearSettings& linear,
             const fem::NewtonSettings& newton) {
            new (self) FemProblem(mesh.processor, [&](Device&) {
              return fem::Problem(*mesh.value, {matrix, vector, conditions, linear, newton});
            });
          },
          nb::keep_alive<1, 2>())
      .def("assemblies", [](const FemProblem& self) { return self.value->assemblies(); })
      .def(
          "solve_linear",
          [](const FemProblem& self, const Given& matrix, const Given& vector, const Buffers& values, const Vector& u) {
            return self.use([&](auto& own, Device&) {
              return describe(own.solve_linear({unwrap(matrix), unwrap(vector), unwrap(values)}, *u.value));
            });
          })
      .def("solve_nonlinear", [](const FemProblem& self, const Given& matrix, const Given& vector,
                                 const Buffers& values, const Vector& u) {
        const fem::NewtonReport report = self.use([&](auto& own, Device&) {
          return own.solve_nonlinear({unwrap(matrix), unwrap(vector), unwrap(values)}, *u.value);
        });
        return std::tuple{static_cast<int>(report.ending), report.steps, report.linear_iterations, report.residual};
      });

  module.def(
      "find_modes",
      [](const fem::Space& space, const Entries& stiffness, const Entries& mass, const Buffers& modes,
         std::optional<double> shift, std::optional<double> tolerance, int most_iterations) {
        return stiffness.use([&](auto& own, Device& device) {
          const sparse::Matrix b(device, *mass.value);
          const sparse::Eigenpairs pairs =
              find_eigenpairs(sparse::Matrix(device, own), &b,
                              {static_cast<int>(modes.size()), shift, tolerance, most_iterations,
                               fem::rigid_body_modes(device, space), check_signals});
          for (size_t n = 0; n < modes.size(); ++n) combine(device, *modes[n]->value, 1, pairs.vectors[n]);
          return pairs.values;
        });
      },
      nb::arg("space"), nb::arg("stiffness"), nb::arg("mass"), nb::arg("modes"), nb::arg("shift").none(),
      nb::arg("tolerance").none(), nb::arg("most_iterations"));
}

}  // namespace

void bind_fem(nb::module_& module) {
  bind_meshes(module);
  bind_forms(module);
  bind_assembly(module);
  bind_settings(module);
  bind_problems(module);
}

}  // namespace stanchion::python
