// The kernel of one integral: it finds each cell's or facet's contribution, a row at a time, and adds it in place.
#pragma once

#include "fem/cell_code.hpp"

namespace stanchion::fem {

// The kernel's own parameters are the runs of one colour, the length of a run, the domain's count, cells and variants,
// and then the arrays named here.
enum class Target : uint8_t {
  kScalar,   // A sum for each run.
  kVector,   // b
  kProduct,  // b, x
  kMatrix,   // values, starts, indices
};

Program compile_integral(DeviceMesh& mesh, const Form& form, const Integral& integral, Target target);

}  // namespace stanchion::fem
