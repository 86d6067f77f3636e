#include "module.hpp"

#include <chrono>
#include <thread>

#include "base/error.hpp"
#include "device/devices.hpp"
#include "run/load.hpp"

namespace stanchion::python {
namespace {

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    PyErr_SetObject(nb::module_::import_("stanchion.errors").attr("Error").ptr(), to_text(error.what()).ptr());
  }
}

nb::typed<nb::list, nb::typed<nb::tuple, nb::str, nb::str, nb::int_, nb::str>> devices() {
  std::vector<device::DeviceInfo> found;
  {
    const WithoutGil released;
    found = device::list_devices();
  }
  nb::list list;
  for (const device::DeviceInfo& info : found) {
    list.append(nb::make_tuple(to_text(info.id), to_text(info.name), info.memory, to_text(info.problem.cause)));
  }
  return list;
}

}  // namespace

WithoutGil::~WithoutGil() {
  try {
    PyEval_RestoreThread(state_);
  } catch (...) {
    // Python is exiting, and unwinds a daemon thread that asks for the GIL. That would abort the process from here.
    while (true) std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

nb::str to_text(std::string_view bytes) {
  PyObject* text = PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "replace");
  if (!text) throw nb::python_error();
  return nb::steal<nb::str>(text);
}

}  // namespace stanchion::python

NB_MODULE(_native, module) {
  using namespace stanchion::python;
  nb::set_leak_warnings(false);  // An interactive session may hold objects until the very end.
  nb::register_exception_translator(translate);
  module.def("version", [] { return to_text(stanchion::run::version()); });
  module.def("devices", devices);
  bind_jobs(module);
  bind_data(module);
  bind_summaries(module);
  bind_runs(module);
  bind_models(module);
  bind_programs(module);
  bind_sparse(module);
  bind_fem(module);
  bind_mesh_files(module);
  bind_observations(module);
}
