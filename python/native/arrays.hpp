// Between NumPy's arrays and the library's.
#pragma once

#include <nanobind/ndarray.h>

#include <memory>
#include <vector>

#include "io/data.hpp"
#include "module.hpp"

namespace stanchion::python {

using Array = nb::ndarray<nb::numpy>;
using Reals = nb::ndarray<nb::numpy, double>;

// Keeps memory alive for as long as an array is a view of it.
nb::capsule hold(std::shared_ptr<const void> owner);

// The last index runs fastest.
Reals to_numpy(std::vector<double> values, const std::vector<size_t>& shape);
Array to_numpy(io::Array array);

// Python's Data. A class of its own, so that nanobind does not copy it to a dict.
struct Data {
  io::Data arrays;
};

}  // namespace stanchion::python
