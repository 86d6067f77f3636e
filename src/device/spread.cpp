#include "device/spread.hpp"

#include <algorithm>
#include <exception>

#include "device/cpu_team.hpp"
#include "device/driver.hpp"

namespace stanchion::device {
namespace {

// Each device has a thread, as a program's host segments and waits would otherwise take turns.
class Spread : public BatchProgram {
 public:
  explicit Spread(std::vector<std::unique_ptr<BatchProgram>> programs)
      : programs_(std::move(programs)), team_(static_cast<int>(programs_.size())) {}

  void run(std::span<BatchItem> items, ir::Environment& environment) override {
    std::vector<ir::Environment> environments(programs_.size(), {.print = environment.print});
    std::vector<std::exception_ptr> failures(programs_.size());
    team_.run(static_cast<int>(programs_.size()), [&](int device, int) {
      try {
        programs_[device]->run(share(items, device), environments[device]);
      } catch (...) {
        failures[device] = std::current_exception();
      }
    });
    for (size_t device = 0; device < programs_.size(); ++device) {
      if (failures[device]) std::rethrow_exception(failures[device]);
      if (environments[device].message.empty()) continue;
      environment.message = environments[device].message;
      environment.span = environments[device].span;
    }
  }

  Explanation explain(std::span<BatchItem> timed, ir::Environment& environment) override {
    return programs_[0]->explain(share(timed, 0), environment);
  }

 private:
  // As even as can be, with the larger shares first.
  std::span<BatchItem> share(std::span<BatchItem> items, size_t device) const {
    const size_t each = items.size() / programs_.size();
    const size_t spare = items.size() % programs_.size();
    return items.subspan(device * each + std::min(device, spare), each + (device < spare ? 1 : 0));
  }

  std::vector<std::unique_ptr<BatchProgram>> programs_;
  Team team_;
};

}  // namespace

std::unique_ptr<BatchProgram> compile_for_devices(const ir::Function& gradient, size_t point_size,
                                                  const Request& request) {
  const std::vector<std::string> names = split_device_list(request.device);
  const int count = std::min({static_cast<int>(names.size()), request.chains, codegen::cpu::kMostBlocks});
  Request share = request;
  share.chains = (request.chains + count - 1) / count;
  std::vector<std::unique_ptr<BatchProgram>> programs;
  for (const std::string& name : std::span(names).first(count)) {
    share.device = name;
    programs.push_back(compile_for_device(gradient, point_size, share));
  }
  if (count == 1) return std::move(programs[0]);
  return std::make_unique<Spread>(std::move(programs));
}

}  // namespace stanchion::device
