// What the files of stanchion.mesh and stanchion.fem share.
#pragma once

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "fem/problem.hpp"
#include "held.hpp"

namespace stanchion::python {

using FemMesh = Held<fem::DeviceMesh>;
using FemProblem = Held<fem::Problem>;

using Integers = const Flat<const int32_t>&;
using IndexArray = nb::ndarray<nb::numpy, const int32_t>;

// A read-only array that keeps its memory alive.
inline IndexArray view(const fem::Indices& indices, std::shared_ptr<const void> owner) {
  return {indices.data(), {indices.size()}, hold(std::move(owner))};
}

inline IndexArray view(fem::Indices&& indices) {
  const auto owner = std::make_shared<const fem::Indices>(std::move(indices));
  return view(*owner, owner);
}

void bind_meshes(nb::module_& module);
void bind_forms(nb::module_& module);

}  // namespace stanchion::python
