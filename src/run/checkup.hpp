// Tries a device on a real model.
#pragma once

#include <optional>

#include "device/devices.hpp"

namespace stanchion::run {

struct Checkup {
  std::optional<double> gradient_error;  // The largest relative one. Absent if no gradient came back.
  std::optional<double> flops;           // Measured, in float64. Absent for the CPU.
  device::Fault fault;
};

// Compiles a logistic regression for a usable device, and compares it with the closed form.
Checkup check_device(const std::string& id);

}  // namespace stanchion::run
