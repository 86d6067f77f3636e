// Runs a plan for a batch: replays its stretches of device steps, and runs the host segments between them.
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <set>
#include <utility>

#include "base/debug.hpp"
#include "device/cpu_program.hpp"
#include "device/fitting.hpp"
#include "device/leapfrog_runner.hpp"
#include "device/placement.hpp"

namespace stanchion::device {
namespace {

namespace gpu = codegen::gpu;

class PlanRunner : public BatchProgram {
 public:
  PlanRunner(std::unique_ptr<LoadedPlan> loaded, Sizes sizes, int chains)
      : loaded_(std::move(loaded)), plan_(loaded_->plan), sizes_(sizes), profiles_(dump_requested("steps")) {
    choose_widths();
    const LoadedPlan::Steps steps = addresses_of(plan_.steps);
    for (std::span rest = steps; !rest.empty();) rest = rest.subspan(add_stage(rest));
    if (plan_.trajectories.vectors > 0) leapfrogs_.emplace(*loaded_, chains, widths_);
  }

  void run(std::span<BatchItem> items, ir::Environment& environment) override {
    while (!items.empty()) {
      const bool leapfrog = items[0].space != nullptr;
      int count = 1;
      while (count < plan_.chains && count < std::ssize(items) && (items[count].space != nullptr) == leapfrog) ++count;
      const size_t width = std::ranges::lower_bound(widths_, count) - widths_.begin();
      leapfrog ? leapfrogs_->run(items.first(count), width) : run_together(items.first(count), width, environment);
      items = items.subspan(count);
    }
  }

  Explanation explain(std::span<BatchItem> timed, ir::Environment& environment) override {
    if (timed.empty()) return explain_plan(plan_, {});
    return explain_plan(plan_,
                        profile(timed.first(std::min<size_t>(timed.size(), plan_.chains)), plan_.chains, environment));
  }

  PhaseSpace* phase_space(int chain) override { return leapfrogs_ ? &leapfrogs_->space(chain) : nullptr; }

 private:
  void run_together(std::span<BatchItem> items, size_t width, ir::Environment& environment) {
    if (std::exchange(profiles_, false)) {
      const std::vector<double> seconds = profile(items, widths_[width], environment);
      for (size_t k = 0; k < seconds.size(); ++k) {
        fmt::print(stderr, "{:10.1f} us  {}\n", 1e6 * seconds[k], plan_.describe(plan_.steps[k]));
      }
    }
    begin(items, widths_[width]);
    for (Stage& stage : stages_) stage.segment ? run_segment(stage, items, environment) : stage.replays[width]();
    for_each_element(gpu::kOutput, sizes_.output, std::ssize(items), [&](int chain) {
      return [gradient = items[chain].gradient](int64_t k, double value) { gradient[k] = value; };
    });
    for (int chain = 0; chain < std::ssize(items); ++chain) {
      BatchItem& item = items[chain];
      item.log_density = word(gpu::kLogDensity, chain);
      note_status(item, chain);
    }
  }

  // A host segment, or the device steps between two.
  struct Stage {
    std::vector<std::function<void()>> replays;  // For each width.
    const gpu::HostSegment* segment = nullptr;
    std::unique_ptr<ir::Executable> executable;
    std::unique_ptr<ir::Instance> instance;
    std::vector<void*> arguments;
  };

  // A batch runs as the next larger of a few widths, whose commands are all recorded in advance.
  void choose_widths() {
    const auto is_dense = [](const gpu::Step& step) { return std::holds_alternative<gpu::Dense>(step); };
    for (int width = std::ranges::any_of(plan_.steps, is_dense) ? 1 : plan_.lanes; width < plan_.chains; width *= 2) {
      widths_.push_back(width);
    }
    widths_.push_back(plan_.chains);
  }

  // Returns how many of the steps it has taken.
  size_t add_stage(std::span<const gpu::Step* const> steps) {
    Stage& stage = stages_.emplace_back();
    stage.segment = std::get_if<gpu::HostSegment>(steps[0]);
    if (stage.segment) {
      stage.executable = compile_for_cpu(*stage.segment->function);
      stage.instance = stage.executable->instantiate();
      stage.arguments.resize(stage.segment->storages.size());
      zeroed_.insert(plan_.status);
      if (std::ranges::count(stage.segment->storages, gpu::kOutput) > 0) zeroed_.insert(gpu::kOutput);
      return 1;
    }
    const auto on_host = [](const gpu::Step* step) { return std::holds_alternative<gpu::HostSegment>(*step); };
    const LoadedPlan::Steps stretch(steps.begin(), std::ranges::find_if(steps, on_host));
    for (const int width : widths_) stage.replays.push_back(loaded_->record(stretch, width));
    return stretch.size();
  }

  double& word(gpu::OutputWord which, int chain) {
    const int storage = which == gpu::kLogDensity ? gpu::kOutput : plan_.status;
    return loaded_->host(storage, plan_.storages[storage].size - gpu::kOutputWords + which, chain);
  }

  // In blocks, so that memory in which chains lie side by side comes into the cache once for all of them.
  void for_each_element(int storage, int64_t size, int64_t chains, const auto& visitor_for_chain) {
    constexpr int64_t kBlock = 256;
    const int lanes = plan_.storages[storage].lanes;
    for (int64_t first = 0; first < size; first += kBlock) {
      const int64_t end = std::min(size, first + kBlock);
      for (int chain = 0; chain < chains; ++chain) {
        double* values = &loaded_->host(storage, 0, chain);
        const auto visit = visitor_for_chain(chain);
        for (int64_t k = first; k < end; ++k) visit(k, values[k * lanes]);
      }
    }
  }

  void begin(std::span<BatchItem> items, int width) {
    slots_ = loaded_->slots(width);
    for (const int storage : zeroed_) std::memset(loaded_->mirror(storage), 0, plan_.storages[storage].bytes(slots_));
    for_each_element(gpu::kPoint, sizes_.point, slots_, [&](int chain) {
      // A spare slot repeats the first point, so that it ends as surely as that does.
      const double* point = items[chain < std::ssize(items) ? chain : 0].point;
      return [point](int64_t k, double& value) { value = point[k]; };
    });
    for (BatchItem& item : items) item.status = ir::Status::Ok;
  }

  // The first failure that the host has seen stands, as later steps ran on values that were never computed.
  void note_status(BatchItem& item, int chain) {
    if (item.status == ir::Status::Ok)
      item.status = status_from(word(gpu::kRejected, chain), word(gpu::kStopped, chain));
  }

  void run_segment(Stage& stage, std::span<BatchItem> items, ir::Environment& environment) {
    for (int chain = 0; chain < slots_; ++chain) {
      BatchItem* item = chain < std::ssize(items) ? &items[chain] : nullptr;
      if (item) note_status(*item, chain);
      if (item && item->status == ir::Status::Ok) {
        for (size_t k = 0; k < stage.arguments.size(); ++k) {
          const int number = stage.segment->storages[k];
          const gpu::Storage& storage = plan_.storages[number];
          stage.arguments[k] =
              static_cast<char*>(loaded_->mirror(number)) + storage.position(0, chain) * storage.element_bytes();
        }
        item->status = stage.instance->run(stage.arguments, environment);
      }
      if (!item || item->status != ir::Status::Ok) word(gpu::kStopped, chain) = 1;
    }
  }

  // The least of a few times for each step, with the cost of launching it alone.
  std::vector<double> profile(std::span<BatchItem> items, int width, ir::Environment& environment) {
    std::vector<std::function<void()>> actions;
    for (const gpu::Step& step : plan_.steps) {
      const auto* segment = std::get_if<gpu::HostSegment>(&step);
      const auto stage = std::ranges::find(stages_, segment, &Stage::segment);
      actions.push_back(segment ? [&, stage] { run_segment(*stage, items, environment); }
                                : loaded_->record({&step}, width));
    }
    std::vector<double> least(actions.size(), std::numeric_limits<double>::infinity());
    for (int repeat = 0; repeat < 5; ++repeat) {
      begin(items, width);
      for (size_t k = 0; k < actions.size(); ++k) {
        const auto start = std::chrono::steady_clock::now();
        actions[k]();
        least[k] = std::min(least[k], std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
      }
    }
    return least;
  }

  std::unique_ptr<LoadedPlan> loaded_;
  const gpu::Plan& plan_;
  Sizes sizes_;
  std::vector<int> widths_;
  std::vector<Stage> stages_;
  std::set<int> zeroed_;  // The mirrors that a host segment may be the first to use.
  std::optional<LeapfrogRunner> leapfrogs_;
  int slots_ = 0;  // That the present batch takes, with the spare ones.
  bool profiles_;
};

}  // namespace

std::unique_ptr<BatchProgram> compile_for_device(const ir::Function& gradient, Sizes sizes, const Request& request) {
  return std::make_unique<PlanRunner>(
      load_plan(gradient, sizes, request, find_device(request.device, request.precision)), sizes, request.chains);
}

}  // namespace stanchion::device
