// The processors of this machine.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace stanchion::device {

struct DeviceInfo {
  std::string id;  // "cpu", "cuda:0", "opencl:1"; or "cuda" or "opencl" where that driver offers no device.
  std::string name;
  uint64_t memory = 0;  // In bytes; 0 for "cpu".
  bool float64 = false;
  bool gpu = false;
  std::string problem;  // Why it cannot be used. Empty if it can.
};

// The CPU, then CUDA's devices, then OpenCL's. Loads both drivers.
std::vector<DeviceInfo> list_devices();

}  // namespace stanchion::device
