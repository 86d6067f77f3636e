#include "model/gradient.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/system.hpp"
#include "device/cpu_program.hpp"
#include "device/devices.hpp"
#include "device/local_rank.hpp"
#include "device/spread.hpp"
#include "ir/analysis.hpp"
#include "ir/interpreter.hpp"
#include "model/mixed.hpp"
#include "passes/shard.hpp"
#include "stan/lower/float32_kernels.hpp"
#include "stan/lower/specialized_program.hpp"

namespace stanchion::model {
namespace {

class CompiledGradient : public Gradient {
 public:
  CompiledGradient(const Lowered& lowered, size_t point_size, const DeviceRequest& request, const Options& options)
      : lowered(lowered),
        point_size(point_size),
        request(request),
        options(options),
        shard{request.shard, request.shards},
        module(optimize(lowered.module(), passes::Derivative{{{0, 1}}, 2}, true, options.optimize, {},
                        shard.count > 1 ? &shard : nullptr)),
        function(module->function(stan::lower::kEntry)) {
    if (request.precision == device::Precision::kMixed) stan::lower::add_float32_kernels(*module);
    // Float64's checks need every point on the host, and so does a sum over shards.
    if (request.precision == device::Precision::kMixed || request.shards > 1) this->request.kept_vectors = 0;
    device::Choice choice = device::for_local_rank(device::choose_device(function, this->request), request);
    precision = choice.precision;
    notes = std::move(choice.notes);
    notes.insert(notes.begin(), shard.notes.begin(), shard.notes.end());
    this->request.device = device = std::move(choice.device);
    reason = std::move(choice.reason);
    if (device != "cpu") load(request.device == "auto");
    batched = device != "cpu";
    if (!batched)
      executable =
          options.optimize ? device::compile_for_cpu(function, {.threads = request.threads}) : ir::interpret(function);
    work = ir::estimate_work(function);
  }

  // Takes the device's memory at once, while `auto` can still turn to the CPU.
  void load(bool may_use_cpu) {
    try {
      loaded = take_program();
      keeps_vectors = loaded->phase_space(0) != nullptr;
      if (keeps_vectors) reason += "; the sampler's vectors stay there";
    } catch (const Error& error) {
      if (!may_use_cpu) throw;
      reason = device + " could not be used: " + device::cause_of(error);
      request.device = device = "cpu";
      precision = device::Precision::kFloat64;
      notes = shard.notes;
    }
  }

  std::unique_ptr<device::BatchProgram> take_program() const {
    std::unique_lock lock(loaded_mutex);
    if (loaded) return std::move(loaded);
    lock.unlock();
    return device::compile_for_devices(function, static_cast<int64_t>(point_size), request);
  }

  std::unique_ptr<Evaluator> evaluator() const override;

  device::Explanation explain(const double* point) const override {
    if (!batched) return device::explain_on_cpu(function, point_size, point);
    std::vector<double> gradient(point_size);
    std::vector<device::BatchItem> timed(point ? request.chains : 0, {point, gradient.data()});
    ir::Environment environment;
    return take_program()->explain(timed, environment);
  }

  // Optimised code runs its checks in any order, so a fatal one may have come after a rejection.
  void conclude(Evaluation& evaluation, ir::Status status, const ir::Environment& environment) const {
    evaluation.rejected = status != ir::Status::Ok;
    if (status != ir::Status::Fatal) return;
    std::vector<double> fetched(evaluation.space ? point_size : 0);
    if (evaluation.space) evaluation.space->read(evaluation.space->step.to.position, fetched);
    const Failure failure =
        find_failure_at(lowered, {evaluation.space ? fetched.data() : evaluation.point, point_size});
    if (failure.status == ir::Status::Fatal) throw Error(failure.span, failure.message);
    if (failure.status == ir::Status::Rejected) return;
    if (environment.message.empty()) throw InternalError("optimised code failed where the program does not");
    throw Error(environment.span, environment.message);
  }

  const Lowered& lowered;
  size_t point_size;
  DeviceRequest request;
  const Options& options;
  passes::Shard shard;
  std::unique_ptr<ir::Module> module;
  const ir::Function& function;
  std::unique_ptr<ir::Executable> executable;
  mutable std::mutex loaded_mutex;
  mutable std::unique_ptr<device::BatchProgram> loaded;  // For the first evaluator.
};

class CpuEvaluator : public Evaluator {
 public:
  explicit CpuEvaluator(const CompiledGradient& compiled, bool prints = true)
      : compiled_(compiled),
        instance_(compiled.executable->instantiate()),
        point_(padded(compiled.point_size)),
        gradient_(padded(compiled.point_size)),
        target_(padded(1)),
        environment_{.print = prints ? compiled.options.print : nullptr} {}

  void evaluate(std::span<Evaluation> batch) override {
    for (Evaluation& evaluation : batch) {
      std::copy_n(evaluation.point, compiled_.point_size, point_.begin());
      const ir::Status status =
          instance_->run(std::array<void*, 3>{point_.data(), gradient_.data(), target_.data()}, environment_);
      std::copy_n(gradient_.begin(), compiled_.point_size, evaluation.gradient);
      evaluation.log_density = target_[0];
      compiled_.conclude(evaluation, status, environment_);
    }
  }

 private:
  const CompiledGradient& compiled_;
  std::unique_ptr<ir::Instance> instance_;
  std::vector<double> point_, gradient_, target_;
  ir::Environment environment_;
};

class BatchEvaluator : public Evaluator {
 public:
  explicit BatchEvaluator(const CompiledGradient& compiled)
      : compiled_(compiled),
        program_(compiled.take_program()),
        items_(compiled.request.chains),
        environment_{.print = compiled.options.print} {}

  void evaluate(std::span<Evaluation> batch) override {
    for (size_t first = 0; first < batch.size(); first += items_.size()) {
      const auto part = batch.subspan(first, std::min(items_.size(), batch.size() - first));
      for (size_t k = 0; k < part.size(); ++k)
        items_[k] = {.point = part[k].point, .gradient = part[k].gradient, .space = part[k].space};
      program_->run(std::span(items_).first(part.size()), environment_);
      for (size_t k = 0; k < part.size(); ++k) {
        part[k].log_density = items_[k].log_density;
        part[k].rejected = items_[k].status != ir::Status::Ok;
        // Float64 has the last word on a failure in float32.
        if (compiled_.precision == device::Precision::kFloat64)
          compiled_.conclude(part[k], items_[k].status, environment_);
      }
    }
  }

  device::PhaseSpace* phase_space(int chain) override { return program_->phase_space(chain); }

 private:
  const CompiledGradient& compiled_;
  std::unique_ptr<device::BatchProgram> program_;
  std::vector<device::BatchItem> items_;
  ir::Environment environment_;
};

std::unique_ptr<Evaluator> CompiledGradient::evaluator() const {
  if (batched) return std::make_unique<BatchEvaluator>(*this);
  return std::make_unique<CpuEvaluator>(*this);
}

}  // namespace

std::unique_ptr<Gradient> compile_gradient(const Lowered& lowered, size_t point_size, const DeviceRequest& request,
                                           const Options& options) {
  // Only the whole density can be checked.
  if (request.shards > 1 && request.precision == device::Precision::kMixed) {
    throw Error("mixed precision cannot be combined with sharding");
  }
  auto gradient = std::make_unique<CompiledGradient>(lowered, point_size, request, options);
  if (gradient->precision == device::Precision::kFloat64) return gradient;
  gradient->executable = device::compile_for_cpu(gradient->function, {.threads = core_count()});
  const auto exact = [&compiled = *gradient] { return std::make_unique<CpuEvaluator>(compiled, false); };
  return std::make_unique<MixedGradient>(std::move(gradient), exact, point_size);
}

Failure find_failure_at(const Lowered& lowered, std::span<const double> point) {
  std::vector<double> copy = padded(point.size());
  std::vector<double> target = padded(1);
  std::ranges::copy(point, copy.begin());
  return lowered.find_failure(std::array<void*, 3>{copy.data(), nullptr, target.data()}, nullptr);
}

}  // namespace stanchion::model
