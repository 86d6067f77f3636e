// What stanchion.sparse wraps.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "held.hpp"
#include "sparse/eigen.hpp"
#include "sparse/prolongation.hpp"

namespace stanchion::python {
namespace {

using Matrix = Held<sparse::Matrix>;
using Solver = Held<sparse::Solver>;
using Vectors = std::vector<const Vector*>;
using sparse::Device;

std::vector<sparse::Buffer> buffers_of(const Vectors& vectors) {
  std::vector<sparse::Buffer> buffers;
  for (const Vector* vector : vectors) buffers.push_back(*vector->value);
  return buffers;
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const sparse::SolveError& error) {
    const nb::object type = nb::module_::import_("stanchion.sparse").attr("SolveError");
    const nb::object raised =
        type(to_text(error.what()), name_of(error.failure), error.report.iterations, error.report.residual);
    PyErr_SetObject(type.ptr(), raised.ptr());
  }
}

void bind_vectors(nb::module_& module) {
  nb::class_<Processor>(module, "SparseDevice")
      .def("__init__",
           [](Processor* self, const std::string& name, int threads, std::string_view precision) {
             const nb::gil_scoped_release released;
             new (self) Processor({name, threads, sparse::precision_named(precision)});
           })
      .def("name", [](const Processor& self) { return self.device.name(); })
      .def("trim",
           [](Processor& self) {
             const Turn turn(self);
             self.device.trim();
           })
      .def("bytes_in_use", [](const Processor& self) { return self.device.bytes_in_use(); });
  module.attr("LARGEST_BLOCK") = sparse::kLargestBlock;
  module.def("choose_sparse_device", sparse::choose_device);
  module.def("rigid_body_modes", [](const Flat<const double>& coordinates, int dimension) {
    std::vector<Reals> modes;
    for (auto& mode : sparse::rigid_body_modes(span_of(coordinates), dimension)) {
      modes.push_back(to_numpy(std::move(mode), {coordinates.size()}));
    }
    return modes;
  });

  nb::class_<Vector>(module, "SparseVector")
      .def("__init__",
           [](Vector* self, std::shared_ptr<Processor> processor, int size) {
             new (self) Vector(std::move(processor), [&](Device& device) { return make_vector(device, size); });
           })
      .def("write",
           [](const Vector& self, const Flat<const double>& values) {
             self.use([&](auto& vector, Device& device) { device.upload(vector, span_of(values)); });
           })
      .def("read",
           [](const Vector& self, const Flat<double>& values) {
             self.use([&](auto& vector, Device& device) { device.download(span_of(values), vector); });
           })
      .def("norm", [](const Vector& self) {
        return self.use([](auto& vector, Device& device) { return norm(device, vector); });
      });
}

void bind_matrices(nb::module_& module) {
  using Integers = const Flat<const int32_t>&;
  using Values = const Flat<const double>&;
  static constexpr auto kUpload = [](Device& device, Integers starts, Integers indices, Values values, int block_size) {
    const int size = static_cast<int>(starts.size()) - 1;
    return upload(device, {size, size, span_of(starts), span_of(indices), span_of(values)}, block_size);
  };
  nb::class_<Matrix>(module, "SparseMatrix")
      .def("__init__",
           [](Matrix* self, std::shared_ptr<Processor> processor, Integers starts, Integers indices, Values values,
              int block_size) {
             new (self) Matrix(std::move(processor), [&](Device& device) {
               return sparse::Matrix(device, kUpload(device, starts, indices, values, block_size));
             });
           })
      .def("assign",
           [](const Matrix& self, Integers starts, Integers indices, Values values) {
             self.use([&](auto& matrix, Device& device) {
               matrix.assign(kUpload(device, starts, indices, values, matrix.block_size()));
             });
           })
      .def("symmetric", [](const Matrix& self) { return self.value->symmetric(); })
      .def("multiply",
           [](const Matrix& self, const Vector& y, const Vector& x) {
             self.use([&](auto& matrix, Device&) { matrix.multiply(*y.value, *x.value); });
           })
      .def(
          "eigenpairs",
          [](const Matrix& self, const Matrix* mass, int count, std::optional<double> shift,
             std::optional<double> tolerance, int most_iterations, const Vectors& near_null_space) {
            auto [values, vectors] = self.use([&](auto& matrix, Device& device) {
              const sparse::Eigenpairs pairs = find_eigenpairs(
                  matrix, mass ? mass->value.get() : nullptr,
                  {count, shift, tolerance, most_iterations, buffers_of(near_null_space), check_signals});
              const size_t size = matrix.size();
              std::vector<double> rows(size * count);
              for (int j = 0; j < count; ++j)
                device.download(std::span(rows).subspan(j * size, size), pairs.vectors[j]);
              return std::pair{pairs.values, std::move(rows)};
            });
            const std::vector<size_t> shape{values.size(), vectors.size() / values.size()};
            return std::pair{to_numpy(std::move(values), {shape[0]}), to_numpy(std::move(vectors), shape)};
          },
          nb::arg("mass").none(), nb::arg("count"), nb::arg("shift").none(), nb::arg("tolerance").none(),
          nb::arg("most_iterations"), nb::arg("near_null_space"));
}

void bind_solvers(nb::module_& module) {
  nb::class_<Solver>(module, "SparseSolver")
      .def(
          "__init__",
          [](Solver* self, const Matrix& matrix, std::string_view method, std::string_view preconditioner, int restart,
             const Vectors& near_null_space, const Vectors& null_space) {
            new (self) Solver(matrix.processor, [&](Device&) {
              return sparse::Solver(
                  *matrix.value, {sparse::method_named(method), sparse::preconditioning_named(preconditioner), restart,
                                  buffers_of(near_null_space), buffers_of(null_space)});
            });
          },
          nb::keep_alive<1, 2>())
      .def("update",
           [](const Solver& self, bool afresh) { self.use([&](auto& solver, Device&) { solver.update(afresh); }); })
      .def(
          "solve",
          [](const Solver& self, const Vector& b, const Vector& x, std::optional<double> tolerance,
             double absolute_tolerance, std::optional<int> most_iterations, bool transposed, bool starts_from_x,
             bool accepts_rounding) {
            return self.use([&](auto& solver, Device&) {
              const sparse::Report report = solver.solve(*b.value, *x.value,
                                                         {tolerance, absolute_tolerance, most_iterations, transposed,
                                                          starts_from_x, accepts_rounding, check_signals});
              return std::pair{report.iterations, report.residual};
            });
          },
          nb::arg("b"), nb::arg("x"), nb::arg("tolerance").none(), nb::arg("absolute_tolerance"),
          nb::arg("most_iterations").none(), nb::arg("transposed"), nb::arg("starts_from_x"),
          nb::arg("accepts_rounding"))
      .def("precondition",
           [](const Solver& self, const Vector& r, const Vector& z, bool transposed) {
             self.use([&](auto& solver, Device&) { solver.precondition(*r.value, *z.value, transposed); });
           })
      .def("describe", [](const Solver& self) {
        return self.use([](auto& solver, Device&) {
          std::vector<std::pair<int, int64_t>> levels;
          for (const auto& [rows, entries] : solver.levels()) levels.emplace_back(rows, entries);
          return std::tuple{name_of(solver.method()), name_of(solver.preconditioning()), levels};
        });
      });
}

}  // namespace

void bind_sparse(nb::module_& module) {
  nb::register_exception_translator(translate);
  bind_vectors(module);
  bind_matrices(module);
  bind_solvers(module);
}

}  // namespace stanchion::python
