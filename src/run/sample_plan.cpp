#include "run/sample_plan.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/memory.hpp"
#include "device/local_rank.hpp"
#include "run/fingerprint.hpp"
#include "run/metric_file.hpp"
#include "run/precision.hpp"
#include "run/summary.hpp"

namespace stanchion::run {
namespace {

using Method = inference::AdaptationOptions::Method;
using Shape = inference::AdaptationOptions::Shape;

// Rough rates of compiled code. They must not depend on the number of chains or threads, since the draws depend on
// them.
double gradient_nanoseconds(const model::Gradient& gradient) {
  constexpr double kOperationTime = 0.03;  // Of vector code: too low an estimate only makes the metric plainer.
  constexpr double kLaunchTime = 5000;
  constexpr double kGpuSpeedUp = 10;
  return gradient.device != "cpu" ? kLaunchTime + gradient.work * kOperationTime / kGpuSpeedUp
                                  : gradient.work * kOperationTime;
}

// Only what is certain: the points of the deepest tree, and a dense metric with its copy and its evidence.
void require_sampler_memory(const SamplePlan& plan) {
  const auto size = static_cast<double>(plan.model->unconstrained_size());
  const double vectors = 4 * (2.0 * plan.options.chain.max_depth + 7) + (plan.shape == Shape::kDense ? 3 * size : 0);
  require_memory(static_cast<double>(plan.ids.size()) * vectors * size * sizeof(double),
                 fmt::format("{} of {} parameters{}", counted(plan.ids.size(), "chain"), size,
                             plan.shape == Shape::kDense ? " with a dense metric" : ""));
}

}  // namespace

SamplePlan::SamplePlan(const SampleOptions& options, const LoadedModel& model, const model::Gradient* gradient,
                       const model::Draws& draws)
    : options(options),
      model(model),
      fixed_parameters(!gradient || options.fixed_parameters),
      warmup(fixed_parameters ? 0 : options.chain.warmup),
      ids(options.only),
      device(fixed_parameters ? draws.device : gradient->device),
      precision(fixed_parameters ? device::Precision::kFloat64 : gradient->precision),
      keeps_vectors(gradient && gradient->keeps_vectors),
      shape(options.chain.adaptation.shape),
      draws_device_(draws.device),
      shards_(gradient ? gradient->shards : 1),
      initial_values_(options.initial_values, options.chains, *model),
      adaptations_(std::max<size_t>(options.metrics.size(), 1), options.chain.adaptation) {
  for (int k = 0; options.only.empty() && k < options.chains; ++k) ids.push_back(options.first_id + k);
  require_sampler_memory(*this);
  if (fixed_parameters) return;
  for (size_t i = 0; i < options.metrics.size(); ++i) {
    const Values& metric = options.metrics[i];
    const io::Data values = metric.data ? *metric.data : io::read_data(metric.file);
    apply_metric_file(values, metric.file, model->unconstrained_size(), adaptations_[i]);
    metric_fingerprint_ = fingerprint(values, metric_fingerprint_);
  }
  for (const inference::AdaptationOptions& adaptation : adaptations_) {
    if (!adaptation.metric) continue;
    if (adaptation.metric->scale.size() != model->unconstrained_size()) {
      throw Error(fmt::format("the metric has size {}, where the program needs {}", adaptation.metric->scale.size(),
                              model->unconstrained_size()));
    }
    const bool dense = adaptation.metric->form == inference::Metric::Form::kDense;
    if (dense && adaptation.method != Method::kFisher) shape = Shape::kDense;
  }
  for (inference::AdaptationOptions& adaptation : adaptations_) {
    adaptation.shape = shape;
    adaptation.gradient_nanoseconds = gradient_nanoseconds(*gradient);
  }
}

inference::ChainOptions SamplePlan::chain_options(int id) const {
  inference::ChainOptions result = options.chain;
  result.adaptation = adaptations_[index(id, adaptations_.size())];
  result.keep_momentum = options.save_diagnostics;
  return result;
}

std::string SamplePlan::init_file(int id) const {
  return options.initial_values.empty() ? "" : options.initial_values[index(id, options.initial_values.size())].file;
}

std::string SamplePlan::metric_file(int id) const {
  return options.metrics.empty() ? "" : options.metrics[index(id, options.metrics.size())].file;
}

RunIdentity SamplePlan::identity() const {
  const auto text = [](const auto& value) { return fmt::to_string(value); };
  const auto hash = [](uint64_t value) { return value == 0 ? "none" : fmt::format("{:016x}", value); };
  const inference::ChainOptions& chain = options.chain;
  const inference::AdaptationOptions& adaptation = chain.adaptation;
  return {
      {"Stanchion's version", text(version())},
      {"the program", hash(model.program_fingerprint())},
      {"the data", hash(model.data_fingerprint())},
      {"the initial values", hash(initial_values_.fingerprint())},
      {"the metric files", hash(metric_fingerprint_)},
      {"--precision", name_of(precision)},
      {"--device", device::kind_of(device)},
      {"--shard", shards_ > 1 ? fmt::format("{} ranks", shards_) : "none"},
      {"the device for generated quantities", device::kind_of(draws_device_)},
      {"the place of the sampler's vectors", keeps_vectors ? "the device" : "the host"},
      {"--seed", text(options.seed)},
      {"--chains", text(options.chains)},
      {"--first-chain", text(options.first_id)},
      {"--fixed-parameters", text(options.fixed_parameters)},
      {"--warmup", text(chain.warmup)},
      {"--draws", text(chain.draws)},
      {"--thin", text(options.thin)},
      {"--save-warmup", text(options.save_warmup)},
      {"--keep", options.keep.empty() ? "all" : text(fmt::join(options.keep, ","))},
      {"--init", text(chain.init_radius)},
      {"--max-depth", text(chain.max_depth)},
      {"--integration-time", text(chain.integration_time)},
      {"--adaptation", text(kAdaptationNames[static_cast<size_t>(adaptation.method)])},
      {"--metric", text(kMetricNames[static_cast<size_t>(adaptation.shape)])},
      {"--adapt-delta", text(adaptation.delta)},
      {"--step-size", adaptation.step_size ? text(*adaptation.step_size) : "none"},
      {"the step size's jitter", text(chain.step_size_jitter)},
      {"Stan's adaptation", fmt::format("{} {} {} {} {} {}", adaptation.gamma, adaptation.kappa, adaptation.t0,
                                        adaptation.init_buffer, adaptation.term_buffer, adaptation.window)},
  };
}

}  // namespace stanchion::run
