// Shares each batch among several devices.
#pragma once

#include "device/placement.hpp"

namespace stanchion::device {

// Like compile_for_device, but the request may name a list such as cuda:0,1.
std::unique_ptr<BatchProgram> compile_for_devices(const ir::Function& gradient, Sizes sizes, const Request& request);

}  // namespace stanchion::device
