// Plans for a device that ends long launches, as one that drives a display does.
#pragma once

#include "codegen/gpu/plan.hpp"

namespace stanchion::device {

// Like gpu::schedule, but no launch is estimated to last more than `seconds`. The order of the sums follows from the
// device and the limit, and not from the number of chains.
codegen::gpu::Plan schedule_in_short_launches(const ir::Function& gradient, codegen::gpu::Sizes sizes,
                                              codegen::gpu::Target target, double flops, double seconds);

}  // namespace stanchion::device
