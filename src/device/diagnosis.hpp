// Loads the drivers, and finds out from the machine why one does not work. docs/doctor.md lists the faults.
#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/system.hpp"
#include "device/devices.hpp"

namespace stanchion::device {

// A driver that offers no device.
class DriverError : public Error {
 public:
  explicit DriverError(Fault fault) : Error(fault.cause), fault(std::move(fault)) {}
  Fault fault;
};

// From the system's search path, or only from usr/lib under STANCHION_SYSTEM_ROOT if that is set.
SharedLibrary load_driver_library(const std::string& name);

// The driver, initialised and with at least one device. Throws DriverError.
SharedLibrary start_cuda_driver();

// Throws DriverError.
SharedLibrary load_opencl_loader();
// The platforms of NVIDIA's OpenCL library, whether or not an .icd file names it. None if the user has chosen the
// drivers with OCL_ICD_VENDORS.
std::vector<void*> nvidia_opencl_platforms();
// Why the loader offers no device.
Fault explain_missing_opencl(bool has_platform);
std::vector<Fault> stale_icd_files();

}  // namespace stanchion::device
