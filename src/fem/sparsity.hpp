// Which entries a bilinear form's matrix has.
#pragma once

#include "fem/device_mesh.hpp"
#include "sparse/csr.hpp"

namespace stanchion::fem {

// A block wherever two dofs share a cell or, with `across_facets`, are in neighbouring cells. It has no values yet.
sparse::Csr find_sparsity(DeviceMesh& mesh, const Space& test, const Space& trial, bool across_facets);

}  // namespace stanchion::fem
