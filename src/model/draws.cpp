#include "model/draws.hpp"

#include <algorithm>
#include <limits>
#include <mutex>

#include "base/error.hpp"
#include "device/devices.hpp"
#include "device/local_rank.hpp"
#include "device/spread.hpp"
#include "ir/keyed_random.hpp"
#include "model/gradient.hpp"
#include "passes/key_random.hpp"
#include "stan/lower/specialized_program.hpp"

namespace stanchion::model {
namespace {

using stan::lower::kEntry;

constexpr int64_t kKeySize = 2;

class HostDraws : public Draws {
 public:
  HostDraws(DrawProgram program, std::string why) : program_(std::move(program)) { reason = std::move(why); }

  std::unique_ptr<DrawWriter> writer() const override { return program_.host_writer(); }
  device::Explanation explain() const override { return device::explain_on_cpu(program_.on_host, 0, nullptr); }

 private:
  DrawProgram program_;
};

// A draw whose random numbers follow from a key at the end of its point.
struct KeyedDraw {
  KeyedDraw(const DrawProgram& program, const Options& options)
      : lowered(with_keys(program.lower(), program.sizes.point)),
        module(optimize(lowered.module(), {}, true, options.optimize)) {}

  static std::unique_ptr<ir::Module> with_keys(std::unique_ptr<ir::Module> module, int64_t offset) {
    passes::key_random(*module->functions.at(kEntry), offset);
    return module;
  }

  Lowered lowered;
  std::unique_ptr<ir::Module> module;
};

class DeviceDraws : public Draws {
 public:
  DeviceDraws(std::unique_ptr<KeyedDraw> code, device::Sizes sizes, const DeviceRequest& request,
              const Options& options)
      : code_(std::move(code)),
        sizes_(sizes),
        program_(device::compile_for_devices(code_->module->function(kEntry), {sizes.point + kKeySize, sizes.output},
                                             request)),
        options_(options) {
    device = request.device;
    batch = request.chains;
  }

  std::unique_ptr<DrawWriter> writer() const override { return std::make_unique<Writer>(*this); }

  device::Explanation explain() const override {
    ir::Environment environment;
    return program_->explain({}, environment);
  }

 private:
  class Writer : public DrawWriter {
   public:
    explicit Writer(const DeviceDraws& draws)
        : draws_(draws),
          points_(draws.batch, padded(draws.sizes_.point + kKeySize)),
          environment_{.print = draws.options_.print} {}

    std::string write(std::span<const double> point, Random& random, std::span<double> columns) override {
      Draw draw{point, &random, columns};
      write_batch({&draw, 1});
      return std::move(draw.rejection);
    }

    void write_batch(std::span<Draw> draws) override {
      for (size_t first = 0; first < draws.size(); first += points_.size()) {
        write_together(draws.subspan(first, std::min(points_.size(), draws.size() - first)));
      }
    }

   private:
    void write_together(std::span<Draw> draws) {
      items_.clear();
      for (size_t k = 0; k < draws.size(); ++k) {
        if (std::ssize(draws[k].columns) != draws_.sizes_.output) throw InternalError("a draw without all its columns");
        std::ranges::copy(draws[k].point, points_[k].begin());
        // One word for each draw, so the stream's place does not depend on the batch or on rejections.
        std::ranges::copy(ir::split_key(draws[k].random->bits()), points_[k].begin() + draws_.sizes_.point);
        items_.push_back({points_[k].data(), draws[k].columns.data()});
      }
      {
        const std::lock_guard turn(draws_.mutex_);
        draws_.program_->run(items_, environment_);
      }
      for (size_t k = 0; k < draws.size(); ++k) {
        const bool failed = items_[k].status != ir::Status::Ok;
        draws[k].rejection = failed ? redo_draw(draws_.code_->lowered, points_[k], draws[k].columns, nullptr) : "";
      }
    }

    const DeviceDraws& draws_;
    std::vector<std::vector<double>> points_;
    std::vector<device::BatchItem> items_;
    ir::Environment environment_;
  };

  std::unique_ptr<KeyedDraw> code_;
  device::Sizes sizes_;
  std::unique_ptr<device::BatchProgram> program_;
  const Options& options_;
  mutable std::mutex mutex_;
};

}  // namespace

std::unique_ptr<Draws> compile_draws(DrawProgram program, DeviceRequest request, const Options& options) {
  const auto on_host = [&](std::string why) { return std::make_unique<HostDraws>(std::move(program), std::move(why)); };
  if (passes::callees_draw_random(program.on_host)) return on_host("a recursive function draws random numbers");
  request.precision = device::Precision::kFloat64;
  request.kept_vectors = 0;
  std::unique_ptr<KeyedDraw> keyed;
  const auto on_device = [&]() -> const ir::Function& {
    if (!keyed) keyed = std::make_unique<KeyedDraw>(program, options);
    return keyed->module->function(kEntry);
  };
  device::Choice choice =
      device::for_local_rank(device::choose_for_draws(program.on_host, on_device, request), request);
  if (choice.device == "cpu") return on_host(std::move(choice.reason));
  request.device = choice.device;
  on_device();
  try {
    auto draws = std::make_unique<DeviceDraws>(std::move(keyed), program.sizes, request, options);
    draws->reason = std::move(choice.reason);
    return draws;
  } catch (const Error& error) {
    // The gradient may have left too little memory, which is no reason to end a run that the CPU can finish.
    if (request.require_device) throw;
    return on_host(choice.device + " could not take them: " + device::cause_of(error));
  }
}

std::string redo_draw(const Lowered& lowered, std::span<double> point, std::span<double> columns, Random* random) {
  std::ranges::fill(columns, std::numeric_limits<double>::quiet_NaN());
  const Failure failure = lowered.find_failure(std::array<void*, 2>{point.data(), columns.data()}, random);
  if (failure.status == ir::Status::Fatal) throw Error(failure.span, failure.message);
  return failure.status == ir::Status::Rejected ? describe(failure.span, "rejected", failure.message) : "";
}

}  // namespace stanchion::model
