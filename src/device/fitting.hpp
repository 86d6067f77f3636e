// Chooses how many chains a device evaluates at a time.
#pragma once

#include "device/driver.hpp"

namespace stanchion::device {

// The plan for all of the target's chains, or for fewer if they need more memory than is free, or a kernel so long
// that a display's watchdog might end it. Throws Error with the amounts if one chain does not fit.
codegen::gpu::Plan fit_plan(const ir::Function& gradient, int64_t point_size, codegen::gpu::Target target,
                            const FoundDevice& device, const Queue& queue);

}  // namespace stanchion::device
