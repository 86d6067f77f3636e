#include "device/devices.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.hpp"
#include "cli/commands.hpp"
#include "io/json_text.hpp"
#include "run/checkup.hpp"

namespace stanchion::cli {
namespace {

using io::json_string;

std::string json_fields(const device::DeviceInfo& device) {
  return fmt::format(R"("id": {}, "name": {}, "memory": {}, "float64": {}, "gpu": {}, "usable": {}, "problem": {})",
                     json_string(device.id), json_string(device.name), device.memory, device.float64, device.gpu,
                     device.problem.empty(), json_string(device.problem.cause));
}

std::string as_json(const device::DeviceInfo& device) { return "{" + json_fields(device) + "}"; }

std::string as_json(const device::Fault& fault) {
  if (fault.empty()) return "null";
  return fmt::format(R"({{"code": {}, "cause": {}, "fix": {}}})", json_string(fault.code), json_string(fault.cause),
                     json_string(fault.fix));
}

std::string as_json(std::optional<double> value) { return value ? fmt::format("{:.3e}", *value) : "null"; }

std::string as_json(const device::DeviceInfo& device, const run::Checkup& checkup) {
  return fmt::format(
      R"({{{}, "driver": {}, "units": {}, "largest_buffer": {}, "largest_group": {}, "group_memory": {}, )"
      R"("watchdog": {}, "float64_flops": {}, "float32_flops": {}, "gradient_error": {}, "fault": {}, "advice": {}}})",
      json_fields(device), json_string(device.driver), device.units, device.largest_buffer, device.largest_group,
      device.group_memory, device.watchdog, as_json(checkup.flops), as_json(checkup.float32_flops),
      as_json(checkup.gradient_error), as_json(device.problem), as_json(checkup.advice));
}

std::string as_line(const device::DeviceInfo& device) {
  std::vector<std::string> facts;
  if (!device.name.empty()) facts.push_back(device.name);
  if (device.memory > 0) facts.push_back(fmt::format("{:.1f} GiB", static_cast<double>(device.memory) * 0x1p-30));
  if (!device.problem.empty()) {
    const bool in_mixed = device.is_usable(device::Precision::kMixed);
    facts.push_back((in_mixed ? "usable only with --precision mixed: " : "not usable: ") + device.problem.cause);
  }
  return fmt::format("{:<10}{}", device.id, fmt::join(facts, ", "));
}

std::string as_text(const device::DeviceInfo& device, const run::Checkup& checkup) {
  std::vector<std::string> lines{as_line(device)};
  if (!device.driver.empty()) {
    lines.push_back("driver: " + device.driver);
    lines.push_back(fmt::format("limits: {} units, {} MiB in a buffer, {} threads and {} KiB in a group{}",
                                device.units, device.largest_buffer >> 20, device.largest_group,
                                device.group_memory >> 10, device.watchdog ? ", and a display watchdog" : ""));
  }
  if (checkup.flops) lines.push_back(fmt::format("float64: {:.1f} GFLOP/s, measured", *checkup.flops / 1e9));
  if (checkup.float32_flops)
    lines.push_back(fmt::format("float32: {:.1f} GFLOP/s, measured", *checkup.float32_flops / 1e9));
  if (checkup.gradient_error && checkup.fault.empty()) {
    lines.push_back(fmt::format("gradient: correct, to {:.0e}", *checkup.gradient_error));
  }
  if (!device.problem.empty()) lines.push_back("Fix: " + device.problem.fix);
  if (!checkup.advice.empty()) lines.push_back(fmt::format("Advice: {}. {}", checkup.advice.cause, checkup.advice.fix));
  return fmt::format("{}", fmt::join(lines, "\n          "));
}

}  // namespace

void devices(bool json) {
  std::vector<std::string> entries;
  for (const device::DeviceInfo& device : device::list_devices())
    entries.push_back(json ? as_json(device) : as_line(device));
  if (json) {
    fmt::print("[\n  {}\n]\n", fmt::join(entries, ",\n  "));
  } else {
    fmt::print("{}\n", fmt::join(entries, "\n"));
  }
}

void doctor(bool json) {
  std::vector<device::DeviceInfo> found = device::list_devices();
  std::vector<std::string> entries, warnings, failed;
  for (const device::Fault& fault : device::find_warnings(found)) {
    warnings.push_back(json ? as_json(fault)
                            : fmt::format("warning   {}\n          Fix: {}\n", fault.cause, fault.fix));
  }
  for (device::DeviceInfo& device : found) {
    const run::Checkup checkup =
        device.is_usable(device::Precision::kMixed) ? run::check_device(device) : run::Checkup();
    if (!checkup.fault.empty()) {
      device.problem = checkup.fault;
      failed.push_back(device.id);
    }
    if (json) {
      entries.push_back(as_json(device, checkup));
    } else {
      // At once, in case the next driver hangs.
      fmt::print("{}\n", as_text(device, checkup));
      std::fflush(stdout);
    }
  }
  if (json) {
    fmt::print("{{\"devices\": [\n  {}\n], \"warnings\": [{}]}}\n", fmt::join(entries, ",\n  "),
               fmt::join(warnings, ", "));
  } else {
    fmt::print("{}", fmt::join(warnings, ""));
  }
  if (!failed.empty()) throw Error(fmt::format("the check failed on {}", fmt::join(failed, ", ")));
}

}  // namespace stanchion::cli
