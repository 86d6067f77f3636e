#include "device/devices.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "base/error.hpp"
#include "base/system.hpp"
#include "device/driver.hpp"

namespace stanchion::device {

std::vector<FoundDevice> find_devices(const std::string& driver) {
  try {
    return driver == "cuda" ? find_cuda_devices() : find_opencl_devices();
  } catch (const Error& error) {
    std::string_view cause = error.what();
    constexpr std::string_view kLabel = "error: ";
    if (cause.starts_with(kLabel)) cause.remove_prefix(kLabel.size());
    return {{.info = {.id = driver, .problem = std::string(cause)}}};
  }
}

FoundDevice find_device(std::string_view name) {
  const std::string driver(name.substr(0, name.find(':')));
  const bool numbered = name.size() > driver.size();
  const std::string_view number = name.substr(driver.size() + (numbered ? 1 : 0));
  const bool is_number = !number.empty() && number.find_first_not_of("0123456789") == std::string_view::npos;
  if ((driver != "cuda" && driver != "opencl") || (numbered && !is_number)) {
    throw Error(fmt::format("there is no device '{}': use auto, cpu, cuda, cuda:N, opencl or opencl:N", name));
  }
  const std::vector<FoundDevice> devices = find_devices(driver);
  const auto merit = [](const FoundDevice& d) { return std::tuple(d.info.problem.empty(), d.info.gpu, d.flops); };
  const auto is_named = [&](const FoundDevice& d) { return d.info.id == name || d.info.id == driver; };
  const auto found = numbered ? std::ranges::find_if(devices, is_named) : std::ranges::max_element(devices, {}, merit);
  if (found == devices.end()) {
    throw Error(fmt::format("cannot use the device {}: this driver has only {}{}", name, devices.front().info.id,
                            devices.size() > 1 ? " to " + devices.back().info.id : ""));
  }
  if (!found->info.problem.empty()) throw Error(fmt::format("cannot use the device {}: {}", name, found->info.problem));
  return *found;
}

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> list{{.id = "cpu", .name = fmt::format("{} cores", core_count()), .float64 = true}};
  for (const char* driver : {"cuda", "opencl"}) {
    for (const FoundDevice& found : find_devices(driver)) list.push_back(found.info);
  }
  return list;
}

}  // namespace stanchion::device
