// A dense routine as generated kernels.
#pragma once

#include "codegen/gpu/writer.hpp"

namespace stanchion::codegen::gpu {

void add_dense_kernels(Context& context, const Dense& routine);

}  // namespace stanchion::codegen::gpu
