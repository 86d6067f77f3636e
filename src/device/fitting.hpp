// Makes a plan that a device has the memory for, and whose launches it will not cut short.
#pragma once

#include "device/loaded_plan.hpp"
#include "device/request.hpp"

namespace stanchion::device {

// The plan for all of the request's chains, or for fewer at a time if they need more memory than is free or than this
// process's share. It keeps the sampler's vectors only if all fits. Throws Error with the amounts if one chain does
// not.
codegen::gpu::Plan fit_plan(const ir::Function& gradient, codegen::gpu::Sizes sizes, const Request& request,
                            const FoundDevice& device, Queue& queue);

// The same, on the device. Asks for less if the memory turns out not to be there.
std::unique_ptr<LoadedPlan> load_plan(const ir::Function& gradient, codegen::gpu::Sizes sizes, Request request,
                                      const FoundDevice& device);

// The bytes that each of so many processes may count on, whatever is free just now.
size_t share_of_memory(const DeviceInfo& device, int processes);

}  // namespace stanchion::device
