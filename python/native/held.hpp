// Objects on a sparse::Device, which Python's threads take turns to use.
#pragma once

#include <mutex>

#include "arrays.hpp"
#include "sparse/device.hpp"

namespace stanchion::python {

template <class Element>
using Flat = nb::ndarray<Element, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

template <class Element>
std::span<Element> span_of(const Flat<Element>& array) {
  return {array.data(), array.size()};
}

struct Processor {
  explicit Processor(const sparse::DeviceOptions& options) : device(options) {}

  sparse::Device device;
  std::recursive_mutex mutex;
};

// The device's one thread, while Python's others run.
struct Turn {
  explicit Turn(Processor& processor) : lock(processor.mutex) {}

  nb::gil_scoped_release released;
  std::scoped_lock<std::recursive_mutex> lock;
};

// Giving up memory uses the device too.
template <class Value>
struct Held {
  template <class Make>
  Held(std::shared_ptr<Processor> owner, const Make& make) : processor(std::move(owner)) {
    const Turn turn(*processor);
    value.reset(new Value(make(processor->device)));
  }
  Held(const Held&) = delete;
  ~Held() {
    const Turn turn(*processor);
    value.reset();
  }

  template <class Action>
  auto use(const Action& action) const {
    const Turn turn(*processor);
    return action(*value, processor->device);
  }

  std::shared_ptr<Processor> processor;
  std::unique_ptr<Value> value;
};

using Vector = Held<sparse::Buffer>;

inline void check_signals() {
  const nb::gil_scoped_acquire acquired;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

}  // namespace stanchion::python
