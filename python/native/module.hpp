// The extension module. Each area of the library adds its names in a file of its own.
#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <string_view>

namespace stanchion::python {

namespace nb = nanobind;

// Messages quote programs and paths, which need not be UTF-8.
nb::str to_text(std::string_view bytes);
inline std::string from_bytes(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

// Releases the GIL for as long as it lives.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  ~WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

 private:
  PyThreadState* state_;
};

void bind_jobs(nb::module_& module);
void bind_data(nb::module_& module);
void bind_summaries(nb::module_& module);
void bind_runs(nb::module_& module);
void bind_models(nb::module_& module);
void bind_programs(nb::module_& module);
void bind_sparse(nb::module_& module);
void bind_fem(nb::module_& module);
void bind_mesh_files(nb::module_& module);
void bind_observations(nb::module_& module);

}  // namespace stanchion::python
