#include "device/devices.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <tuple>

#include "base/error.hpp"
#include "base/system.hpp"
#include "device/cuda_dense.hpp"
#include "device/diagnosis.hpp"
#include "device/driver.hpp"

namespace stanchion::device {
namespace {

bool is_number(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

}  // namespace

std::string cause_of(const std::exception& error) {
  constexpr std::string_view kLabel = "error: ";
  const std::string_view message = error.what();
  return std::string(message.substr(message.starts_with(kLabel) ? kLabel.size() : 0));
}

std::vector<FoundDevice> find_devices(const std::string& driver) {
  try {
    return driver == "cuda" ? find_cuda_devices() : find_opencl_devices();
  } catch (const DriverError& error) {
    return {{.info = {.id = driver, .problem = error.fault}}};
  } catch (const Error& error) {
    return {{.info = {.id = driver, .problem = {"driver_failed", cause_of(error), "Reinstall the driver."}}}};
  }
}

std::vector<std::string> split_device_list(std::string_view list) {
  const size_t colon = list.find(':');
  if (colon == std::string_view::npos) return {std::string(list)};
  std::vector<std::string> names;
  for (size_t begin = colon + 1, end = 0; begin <= list.size(); begin = end + 1) {
    end = std::min(list.find(',', begin), list.size());
    std::string name = fmt::format("{}:{}", list.substr(0, colon), list.substr(begin, end - begin));
    if (std::ranges::count(names, name) > 0) throw Error(fmt::format("'{}' names the device {} twice", list, name));
    names.push_back(std::move(name));
  }
  return names;
}

FoundDevice find_device(std::string_view name, Precision precision) {
  const std::string driver(name.substr(0, name.find(':')));
  const bool numbered = name.size() > driver.size();
  const std::string_view number = name.substr(driver.size() + (numbered ? 1 : 0));
  const size_t slash = driver == "opencl" ? number.find('/') : std::string_view::npos;
  const bool by_platform = slash != std::string_view::npos;
  const bool well_formed = is_number(number.substr(0, slash)) && (!by_platform || is_number(number.substr(slash + 1)));
  if ((driver != "cuda" && driver != "opencl") || (numbered && !well_formed)) {
    throw Error(fmt::format("there is no device '{}': use auto, cpu, cuda[:N,...] or opencl[:N,...]", name));
  }
  const std::vector<FoundDevice> devices = find_devices(driver);
  const auto merit = [&](const FoundDevice& d) { return std::tuple(d.info.is_usable(precision), d.info.gpu, d.flops); };
  const auto is_named = [&](const FoundDevice& d) {
    return d.info.id == name || d.alias == name || d.info.id == driver;
  };
  const auto found = numbered ? std::ranges::find_if(devices, is_named) : std::ranges::max_element(devices, {}, merit);
  if (found == devices.end() && by_platform) {
    std::vector<std::string> choices;
    for (const FoundDevice& d : devices) choices.push_back(fmt::format("{} ({})", d.alias, d.info.name));
    throw Error(
        fmt::format("cannot use the device {}: OpenCL's platforms and devices are {}", name, fmt::join(choices, ", ")));
  }
  if (found == devices.end()) {
    throw Error(fmt::format("cannot use the device {}: this driver has only {}{}", name, devices.front().info.id,
                            devices.size() > 1 ? " to " + devices.back().info.id : ""));
  }
  if (const Fault& fault = found->info.problem; !found->info.is_usable(precision)) {
    throw Error(fmt::format("cannot use the device {}: {}\nFix: {}", name, fault.cause, fault.fix));
  }
  return *found;
}

std::string device_for_opencl_ids(int platform, int device) {
  const FoundDevice named = find_device(fmt::format("opencl:{}/{}", platform, device));
  if (!named.pci_place) return named.info.id;
  std::vector<FoundDevice> same = find_devices("cuda");
  std::erase_if(same, [&](const FoundDevice& d) {
    return d.pci_place != named.pci_place || d.info.name != named.info.name || !d.info.problem.empty();
  });
  return (same.size() == 1 ? same[0] : named).info.id;
}

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> list{
      {.id = "cpu", .name = fmt::format("{} cores", core_count()), .float64 = true, .units = core_count()}};
  for (const char* driver : {"cuda", "opencl"}) {
    for (const FoundDevice& found : find_devices(driver)) list.push_back(found.info);
  }
  return list;
}

std::vector<Fault> find_warnings(const std::vector<DeviceInfo>& devices) {
  std::vector<Fault> warnings = stale_icd_files();
  std::erase_if(warnings, [&](const Fault& warning) {
    return std::ranges::any_of(devices, [&](const DeviceInfo& d) { return d.problem.cause == warning.cause; });
  });
  const auto runs_cuda = [](const DeviceInfo& d) { return d.id.starts_with("cuda") && d.problem.empty(); };
  if (std::ranges::any_of(devices, runs_cuda) && !CudaDense::available()) {
    warnings.push_back({"no_cublas", "cuBLAS or cuSOLVER could not be loaded, so large dense algebra is slower",
                        "Install both, from CUDA 11.1 or later, and put their folder in LD_LIBRARY_PATH. Models "
                        "without large matrices of parameters do not need them."});
  }
  return warnings;
}

}  // namespace stanchion::device
