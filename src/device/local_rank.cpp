#include "device/local_rank.hpp"

#include "device/driver.hpp"

namespace stanchion::device {

std::string kind_of(std::string_view device) { return std::string(device.substr(0, device.find(':'))); }

Choice for_local_rank(Choice choice, const Request& request) {
  if (request.local_rank < 0 || choice.device == "cpu") return choice;
  std::vector<std::string> names;
  if (request.device != kind_of(request.device)) {
    names = split_device_list(choice.device);
  } else {
    // Another model may be far slower, and may round differently.
    const std::string model = find_device(choice.device).info.name;
    for (const FoundDevice& device : find_devices(kind_of(choice.device))) {
      if (device.info.problem.empty() && device.info.name == model) names.push_back(device.info.id);
    }
  }
  choice.device = names[request.local_rank % names.size()];
  return choice;
}

}  // namespace stanchion::device
