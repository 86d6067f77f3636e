#include "device/spread.hpp"

#include <algorithm>
#include <exception>
#include <map>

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
    std::vector<std::vector<BatchItem>> shares(programs_.size());
    for (size_t k = 0; k < items.size(); ++k) shares[device_of(items[k], k)].push_back(items[k]);
    team_.run(static_cast<int>(programs_.size()), [&](int device, int) {
      try {
        programs_[device]->run(shares[device], environments[device]);
      } catch (...) {
        failures[device] = std::current_exception();
      }
    });
    std::vector<size_t> taken(programs_.size());
    for (size_t k = 0; k < items.size(); ++k) {
      const size_t device = device_of(items[k], k);
      items[k] = shares[device][taken[device]++];
    }
    for (size_t device = 0; device < programs_.size(); ++device) {
      if (failures[device]) std::rethrow_exception(failures[device]);
      if (environments[device].message.empty()) continue;
      environment.message = environments[device].message;
      environment.span = environments[device].span;
    }
  }

  Explanation explain(std::span<BatchItem> timed, ir::Environment& environment) override {
    return programs_[0]->explain(timed.first((timed.size() + programs_.size() - 1) / programs_.size()), environment);
  }

  PhaseSpace* phase_space(int chain) override {
    if (!std::ranges::all_of(programs_, [](const auto& program) { return program->phase_space(0); })) return nullptr;
    const size_t device = chain % programs_.size();
    PhaseSpace* space = programs_[device]->phase_space(chain / static_cast<int>(programs_.size()));
    owners_[space] = device;
    return space;
  }

 private:
  size_t device_of(const BatchItem& item, size_t position) const {
    return item.space ? owners_.at(item.space) : position % programs_.size();
  }

  std::vector<std::unique_ptr<BatchProgram>> programs_;
  std::map<const PhaseSpace*, size_t> owners_;
  Team team_;
};

}  // namespace

std::unique_ptr<BatchProgram> compile_for_devices(const ir::Function& gradient, Sizes sizes, const Request& request) {
  const std::vector<std::string> names = split_device_list(request.device);
  const int count = std::min({static_cast<int>(names.size()), request.chains, codegen::cpu::kMostBlocks});
  Request share = request;
  share.chains = (request.chains + count - 1) / count;
  std::vector<std::unique_ptr<BatchProgram>> programs;
  for (const std::string& name : std::span(names).first(count)) {
    share.device = name;
    programs.push_back(compile_for_device(gradient, sizes, share));
  }
  if (count == 1) return std::move(programs[0]);
  return std::make_unique<Spread>(std::move(programs));
}

}  // namespace stanchion::device
