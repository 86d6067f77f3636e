// The host routines behind the library's dense algebra, FFT and sorting. docs/linear-algebra.md lists their operands.
#pragma once

#include "ir/runtime.hpp"

namespace stanchion::linalg {

// Call this before starting threads: it sets the environment variables that OpenBLAS reads when it is loaded.
void add_routines(ir::HostFunctions& functions);

}  // namespace stanchion::linalg
