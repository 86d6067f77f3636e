#include "arrays.hpp"

#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <numeric>

#include "base/error.hpp"
#include "io/formats.hpp"
#include "job.hpp"

namespace stanchion::python {
namespace {

// The first index runs fastest.
Array view(io::Array& array, nb::handle owner) {
  const std::vector<size_t> shape(array.dims.begin(), array.dims.end());
  void* data = array.is_int ? static_cast<void*>(array.ints.data()) : array.reals.data();
  const auto type = array.is_int ? nb::dtype<int32_t>() : nb::dtype<double>();
  return {data, shape.size(), shape.data(), owner, nullptr, type, nb::device::cpu::value, 0, 'F'};
}

// NumPy fills the library's own memory through the view, which must be dropped before the data are used.
template <bool kIsInt>
Array add(Data& data, const std::string& name, const std::vector<int64_t>& dims) {
  io::Array& array = data.arrays[name] = {.dims = dims, .is_int = kIsInt};
  const size_t size = std::accumulate(dims.begin(), dims.end(), int64_t{1}, std::multiplies<>());
  const auto make_room = [&](auto& values) {
    values.reserve(size + io::kSpareBytes / sizeof(values[0]));
    values.resize(size);
  };
  kIsInt ? make_room(array.ints) : make_room(array.reals);
  return view(array, nb::find(data));
}

nb::typed<nb::dict, nb::str, Array> copy_arrays(const Data& data) {
  nb::dict arrays;
  for (const auto& [name, array] : data.arrays) {
    if (!array.problem.empty()) throw Error(array.problem);
    arrays[to_text(name)] = to_numpy(array);
  }
  return arrays;
}

Job read_data(const nb::bytes& path) {
  return Job([path = from_bytes(path)](Watcher&) { return deliver(std::make_shared<Data>(io::read_data(path))); });
}

// Whatever the file's name.
Job read_rdump(const nb::bytes& path) {
  return Job([path = from_bytes(path)](Watcher&) {
    io::TextInput input(path);
    return deliver(std::make_shared<Data>(io::parse_rdump(input)));
  });
}

}  // namespace

nb::capsule hold(std::shared_ptr<const void> owner) {
  using Owner = std::shared_ptr<const void>;
  return {new Owner(std::move(owner)), [](void* held) noexcept { delete static_cast<Owner*>(held); }};
}

Reals to_numpy(std::vector<double> values, const std::vector<size_t>& shape) {
  const auto owner = std::make_shared<std::vector<double>>(std::move(values));
  return {owner->data(), shape.size(), shape.data(), hold(owner)};
}

Array to_numpy(io::Array array) {
  const auto owner = std::make_shared<io::Array>(std::move(array));
  return view(*owner, hold(owner));
}

void bind_data(nb::module_& module) {
  nb::class_<Data>(module, "Data")
      .def(nb::init())
      .def("add_ints", add<true>)
      .def("add_reals", add<false>)
      .def("arrays", copy_arrays);
  module.def("read_data", read_data);
  module.def("read_rdump", read_rdump);
}

}  // namespace stanchion::python
