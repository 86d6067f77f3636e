// The processors of this machine.
#pragma once

#include <cstdint>
#include <exception>
#include <string>
#include <vector>

#include "device/request.hpp"

namespace stanchion::device {

struct Fault {
  std::string code;  // One of those in docs/doctor.md. Empty if nothing is wrong.
  std::string cause;
  std::string fix;

  bool empty() const { return code.empty(); }
};

struct DeviceInfo {
  std::string id;  // "cpu", "cuda:0", "opencl:1"; or "cuda" or "opencl" where that driver offers no device.
  std::string name;
  uint64_t memory = 0;  // In bytes; 0 for "cpu".
  bool float64 = false;
  bool gpu = false;
  Fault problem;  // Why it cannot be used.
  std::string driver;
  int units = 0;  // Multiprocessors, or cores.
  uint64_t largest_buffer = 0;
  uint64_t largest_group = 0;  // In threads.
  uint64_t group_memory = 0;
  bool watchdog = false;  // The system ends kernels that run for seconds, as the card drives a display.
  int float32_gain = 0;   // How many times faster than float64 that is, if the driver says.

  bool is_usable(Precision precision) const {
    return problem.empty() || (precision == Precision::kMixed && problem.code == "no_float64");
  }
};

// The CPU, then CUDA's devices, then OpenCL's. Loads both drivers.
std::vector<DeviceInfo> list_devices();

// The device that Stan means by these OpenCL ids: cuda:N if CUDA offers the same card, and otherwise opencl:N. Throws
// Error, with the ids that exist, if there is none.
std::string device_for_opencl_ids(int platform, int device);

// Faults that leave these devices usable.
std::vector<Fault> find_warnings(const std::vector<DeviceInfo>& devices);

// Operations a second, in a kernel of multiply-adds on a usable CUDA or OpenCL device. Throws Error.
double measure_flops(const std::string& device, Precision precision);

// The message without its label.
std::string cause_of(const std::exception& error);

}  // namespace stanchion::device
