// Runs a plan: owns its memory, replays its stretches of device steps, and runs the host segments between them.
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <utility>

#include "base/debug.hpp"
#include "codegen/gpu/memory.hpp"
#include "codegen/gpu/partition.hpp"
#include "device/cpu_program.hpp"
#include "device/driver.hpp"
#include "device/fitting.hpp"
#include "device/placement.hpp"
#include "ir/analysis.hpp"
#include "ir/text.hpp"

namespace stanchion::device {
namespace {

namespace gpu = codegen::gpu;

class PlanRunner : public BatchProgram {
 public:
  PlanRunner(std::unique_ptr<Queue> queue, gpu::Plan plan, size_t point_size)
      : plan_(std::move(plan)), queue_(std::move(queue)), point_size_(static_cast<int64_t>(point_size)) {
    allocate();
    const std::string code = queue_->prepare(plan_, memory_);
    if (dump_requested("kernels")) {
      for (const ir::Function* kernel : plan_.kernel_functions()) fmt::print(stderr, "{}", ir::to_string(*kernel));
      fmt::print(stderr, "{}\n", code);
    }
    choose_widths();
    for (std::span<const gpu::Step> rest = plan_.steps; !rest.empty();) rest = rest.subspan(add_stage(rest));
    profiles_ = dump_requested("steps");
  }

  void run(std::span<BatchItem> items, ir::Environment& environment) override {
    for (size_t first = 0; first < items.size(); first += plan_.chains) {
      run_together(items.subspan(first, std::min<size_t>(plan_.chains, items.size() - first)), environment);
    }
  }

  Explanation explain(std::span<BatchItem> timed, ir::Environment& environment) override {
    if (timed.empty()) return explain_plan(plan_, {});
    return explain_plan(plan_,
                        profile(timed.first(std::min<size_t>(timed.size(), plan_.chains)), plan_.chains, environment));
  }

 private:
  void run_together(std::span<BatchItem> items, ir::Environment& environment) {
    const size_t width = std::ranges::lower_bound(widths_, std::ssize(items)) - widths_.begin();
    if (std::exchange(profiles_, false)) {
      const std::vector<double> seconds = profile(items, widths_[width], environment);
      for (size_t k = 0; k < seconds.size(); ++k) {
        fmt::print(stderr, "{:10.1f} us  {}\n", 1e6 * seconds[k], plan_.describe(plan_.steps[k]));
      }
    }
    begin(items, widths_[width]);
    for (Stage& stage : stages_) {
      if (stage.segment) {
        run_segment(stage, items, environment);
      } else {
        stage.replays[width]();
        queue_->wait();
      }
    }
    for_each_coordinate(gpu::kOutput, std::ssize(items), [&](int chain) {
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

  void allocate() {
    const gpu::Allocations allocations(plan_);
    std::vector<void*> blocks;
    for (const size_t bytes : allocations.bytes) queue_->clear(blocks.emplace_back(queue_->allocate(bytes)), bytes);
    for (const gpu::Storage& storage : plan_.storages) {
      void* memory = memory_.emplace_back(blocks[allocations.of_storage[memory_.size()]]);
      if (storage.contents && storage.size > 0) queue_->upload(memory, storage.contents->bytes(), storage.bytes(1));
    }
    queue_->wait();

    mirrors_.resize(plan_.storages.size());
    const auto mirror = [&](int storage) {
      if (mirrors_[storage]) return;
      const size_t bytes = plan_.storages[storage].bytes(plan_.chains) + ir::kPadding;
      mirrors_[storage] = std::memset(queue_->allocate_pinned(bytes), 0, bytes);
    };
    mirror(gpu::kPoint);
    mirror(gpu::kOutput);
    for (const gpu::Step& step : plan_.steps) {
      if (const auto* segment = std::get_if<gpu::HostSegment>(&step)) std::ranges::for_each(segment->storages, mirror);
    }
  }

  // A batch runs as the next larger of a few widths, whose commands are all recorded in advance.
  void choose_widths() {
    const auto is_dense = [](const gpu::Step& step) { return std::holds_alternative<gpu::Dense>(step); };
    for (int width = std::ranges::any_of(plan_.steps, is_dense) ? 1 : plan_.lanes; width < plan_.chains; width *= 2) {
      widths_.push_back(width);
    }
    widths_.push_back(plan_.chains);
  }

  // Returns how many of the steps it has taken.
  size_t add_stage(std::span<const gpu::Step> steps) {
    Stage& stage = stages_.emplace_back();
    stage.segment = std::get_if<gpu::HostSegment>(steps.data());
    if (stage.segment) {
      stage.executable = compile_for_cpu(*stage.segment->function);
      stage.instance = stage.executable->instantiate();
      stage.arguments.resize(stage.segment->storages.size());
      return 1;
    }
    const auto on_host = [](const gpu::Step& step) { return std::holds_alternative<gpu::HostSegment>(step); };
    steps = steps.first(std::ranges::find_if(steps, on_host) - steps.begin());
    for (const int width : widths_) stage.replays.push_back(record(steps, width));
    return steps.size();
  }

  std::function<void()> record(std::span<const gpu::Step> steps, int width) {
    return queue_->record([this, steps, width] {
      for (const gpu::Step& step : steps) issue(step, width);
    });
  }

  void issue(const gpu::Step& step, int width) {
    const int lane_sets = (width + plan_.lanes - 1) / plan_.lanes;
    if (const auto* kernel = std::get_if<gpu::Kernel>(&step)) return queue_->launch(*kernel, lane_sets);
    if (const auto* dense = std::get_if<gpu::Dense>(&step)) return queue_->dense(*dense, width);
    const auto [kind, storage] = std::get<gpu::Transfer>(step);
    const size_t bytes = plan_.storages[storage].bytes(lane_sets * plan_.lanes);
    switch (kind) {
      case gpu::Transfer::Kind::Upload: return queue_->upload(memory_[storage], mirrors_[storage], bytes);
      case gpu::Transfer::Kind::Download: return queue_->download(mirrors_[storage], memory_[storage], bytes);
      case gpu::Transfer::Kind::Clear: return queue_->clear(memory_[storage], bytes);
    }
  }

  double& host(int storage, int64_t element, int chain) {
    return static_cast<double*>(mirrors_[storage])[plan_.storages[storage].position(element, chain)];
  }

  double& word(gpu::OutputWord which, int chain) { return host(gpu::kOutput, point_size_ + which, chain); }

  // In blocks, so that memory in which chains lie side by side comes into the cache once for all of them.
  void for_each_coordinate(int storage, int64_t chains, const auto& visitor_for_chain) {
    constexpr int64_t kBlock = 256;
    const int lanes = plan_.storages[storage].lanes;
    for (int64_t first = 0; first < point_size_; first += kBlock) {
      const int64_t end = std::min(point_size_, first + kBlock);
      for (int chain = 0; chain < chains; ++chain) {
        double* values = &host(storage, 0, chain);
        const auto visit = visitor_for_chain(chain);
        for (int64_t k = first; k < end; ++k) visit(k, values[k * lanes]);
      }
    }
  }

  void begin(std::span<BatchItem> items, int width) {
    const int slots = (width + plan_.lanes - 1) / plan_.lanes * plan_.lanes;
    if (has_host_segment()) std::memset(mirrors_[gpu::kOutput], 0, plan_.storages[gpu::kOutput].bytes(slots));
    for_each_coordinate(gpu::kPoint, slots, [&](int chain) {
      // A spare slot repeats the first point, so that it ends as surely as that does.
      const double* point = items[chain < std::ssize(items) ? chain : 0].point;
      return [point](int64_t k, double& value) { value = point[k]; };
    });
    for (BatchItem& item : items) item.status = ir::Status::Ok;
    slots_ = slots;
  }

  bool has_host_segment() const {
    return std::ranges::any_of(stages_, [](const Stage& stage) { return stage.segment != nullptr; });
  }

  // The first failure that the host has seen stands, as later steps ran on values that were never computed.
  void note_status(BatchItem& item, int chain) {
    if (item.status != ir::Status::Ok) return;
    if (word(gpu::kRejected, chain) != 0) item.status = ir::Status::Rejected;
    if (word(gpu::kStopped, chain) != 0) item.status = ir::Status::Fatal;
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
              static_cast<char*>(mirrors_[number]) + storage.position(0, chain) * storage.element_bytes();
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
      actions.push_back(segment ? [&, stage] { run_segment(*stage, items, environment); } : record({&step, 1}, width));
    }
    std::vector<double> least(actions.size(), std::numeric_limits<double>::infinity());
    for (int repeat = 0; repeat < 5; ++repeat) {
      begin(items, width);
      for (size_t k = 0; k < actions.size(); ++k) {
        const auto start = std::chrono::steady_clock::now();
        actions[k]();
        if (!std::holds_alternative<gpu::HostSegment>(plan_.steps[k])) queue_->wait();
        least[k] = std::min(least[k], std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
      }
    }
    return least;
  }

  gpu::Plan plan_;
  std::vector<void*> memory_;
  std::vector<void*> mirrors_;  // The host's copies, where it needs them.
  std::unique_ptr<Queue> queue_;
  int64_t point_size_;
  std::vector<int> widths_;
  std::vector<Stage> stages_;
  int slots_ = 0;  // That the present batch takes, with the spare ones.
  bool profiles_ = false;
};

}  // namespace

std::unique_ptr<BatchProgram> compile_for_device(const ir::Function& gradient, size_t point_size,
                                                 const Request& request) {
  const FoundDevice found = find_device(request.device, request.precision);
  std::unique_ptr<Queue> queue = found.open();
  bool has_dense = false;
  ir::walk(*gradient.body, [&](const ir::Node* node) { has_dense = has_dense || gpu::dense_kind(node); });
  const gpu::Target target{request.chains,
                           queue->units(),
                           has_dense && queue->load_dense(),
                           request.require_device,
                           request.precision == Precision::kMixed,
                           found.info.float64};
  gpu::Plan plan = fit_plan(gradient, static_cast<int64_t>(point_size), target, found, *queue);
  return std::make_unique<PlanRunner>(std::move(queue), std::move(plan), point_size);
}

}  // namespace stanchion::device
