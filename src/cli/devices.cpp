#include "device/devices.hpp"

#include <fmt/format.h>

#include "cli/commands.hpp"

namespace stanchion::cli {
namespace {

std::string json_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    const bool special = c == '"' || c == '\\' || static_cast<unsigned char>(c) < ' ';
    quoted += special ? fmt::format("\\u{:04x}", static_cast<int>(c)) : std::string(1, c);
  }
  return quoted + '"';
}

std::string as_json(const device::DeviceInfo& device) {
  return fmt::format(R"({{"id": {}, "name": {}, "memory": {}, "float64": {}, "gpu": {}, "usable": {}, "problem": {}}})",
                     json_string(device.id), json_string(device.name), device.memory, device.float64, device.gpu,
                     device.problem.empty(), json_string(device.problem));
}

std::string as_line(const device::DeviceInfo& device) {
  std::vector<std::string> facts;
  if (!device.name.empty()) facts.push_back(device.name);
  if (device.memory > 0) facts.push_back(fmt::format("{:.1f} GiB", static_cast<double>(device.memory) * 0x1p-30));
  if (!device.problem.empty()) facts.push_back("not usable: " + device.problem);
  return fmt::format("{:<10}{}", device.id, fmt::join(facts, ", "));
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

}  // namespace stanchion::cli
