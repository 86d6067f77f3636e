// Puts a finite-element problem together with the forms of its adjoint.
#include "external.hpp"
#include "fem.hpp"
#include "fem/adjoint.hpp"

namespace stanchion::python {
namespace {

using fem::ObservedProblem;
using fem::Wired;
using Shape = ir::External::Shape;

void start(ObservedProblem* self, const FemProblem& problem, std::shared_ptr<const fem::Mesh> mesh,
           const std::string& device, int threads, double tolerance) {
  fem::ProblemDefinition definition = problem.value->definition();
  definition.linear.tolerance = definition.newton.tolerance = tolerance;
  definition.linear.absolute_tolerance = definition.newton.absolute_tolerance = 0;
  definition.newton.step_tolerance.reset();
  new (self) ObservedProblem{.mesh = std::move(mesh),
                             .device = {device, threads, sparse::Precision::kMixed},
                             .definition = std::move(definition)};
}

External finish(ObservedProblem& self, int solution, int multiplier, int seeds, const Shape& shape) {
  self.solution = solution;
  self.multiplier = multiplier;
  self.seeds = seeds;
  self.result_shape = shape;
  return {fem::make_external(std::move(self))};
}

}  // namespace

void bind_observations(nb::module_& module) {
  nb::class_<Wired>(module, "Wired")
      .def(nb::init<>())
      .def(nb::init<std::shared_ptr<const fem::Form>, std::vector<int>, std::vector<int>>());

  nb::class_<ObservedProblem>(module, "ObservedProblem")
      .def("__init__", start)
      .def_rw("boundary_values", &ObservedProblem::boundary_values)
      .def_rw("functionals", &ObservedProblem::functionals)
      .def_rw("load", &ObservedProblem::load)
      .def_rw("reaction", &ObservedProblem::reaction)
      .def("add_variable",
           [](ObservedProblem& self, bool is_function, const Flat<const double>& values) {
             self.variables.push_back({is_function, {std::from_range, span_of(values)}});
           })
      .def("add_parameter", [](ObservedProblem& self, int variable, const Shape& shape,
                               const Wired& derivative) { self.parameters.push_back({variable, shape, derivative}); })
      .def("set_forms",
           [](ObservedProblem& self, bool linear, const Wired& matrix, const Wired& vector) {
             self.linear = linear;
             self.matrix = matrix;
             self.vector = vector;
           })
      .def("set_rows",
           [](ObservedProblem& self, int length, Integers dofs, const Flat<const double>& weights) {
             self.row_length = length;
             self.dofs.assign_range(span_of(dofs));
             self.weights.assign_range(span_of(weights));
           })
      .def("finish", finish);
}

}  // namespace stanchion::python
