// Tries a device on a real model.
#pragma once

#include <optional>

#include "device/devices.hpp"

namespace stanchion::run {

struct Checkup {
  std::optional<double> gradient_error;  // The largest relative one. Absent if no gradient came back.
  std::optional<double> flops;           // Measured, in float64. Absent for the CPU.
  std::optional<double> float32_flops;   // Only for a GPU, or a device without float64.
  device::Fault fault;
  device::Fault advice;
};

// Compiles a logistic regression for a usable device, in mixed precision if it has no float64, and compares it with the
// closed form.
Checkup check_device(const device::DeviceInfo& info);

}  // namespace stanchion::run
