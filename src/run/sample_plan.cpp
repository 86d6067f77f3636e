#include "run/sample_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.hpp"
#include "run/fingerprint.hpp"
#include "run/initial_values.hpp"
#include "run/metric_file.hpp"

namespace stanchion::run {
namespace {

using Method = inference::AdaptationOptions::Method;
using Shape = inference::AdaptationOptions::Shape;

// A list has one entry for all chains, or one for each.
template <typename T>
const T& for_chain(const std::vector<T>& list, int chain) {
  return list[list.size() == 1 ? 0 : chain - 1];
}

void check_count(const std::vector<std::string>& files, std::string_view option, int chains) {
  if (files.size() <= 1 || std::cmp_equal(files.size(), chains)) return;
  throw Error(
      fmt::format("{} names {} files for {} chains. Give one for all, or one for each", option, files.size(), chains));
}

std::vector<size_t> choose_columns(const std::vector<std::string>& columns, const std::vector<std::string>& keep) {
  std::vector<bool> chosen(columns.size(), keep.empty());
  for (const std::string& name : keep) {
    bool found = name == "lp__";
    for (size_t i = 0; i < columns.size(); ++i) {
      if (!columns[i].starts_with(name)) continue;
      const char next = columns[i][name.size()];
      if (next == '\0' || next == '.' || next == ':') chosen[i] = found = true;
    }
    if (!found) throw Error(fmt::format("--keep names '{}', but the draws have no such variable or column", name));
  }
  std::vector<size_t> kept;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (chosen[i]) kept.push_back(i);
  }
  return kept;
}

// Rough rates of compiled code. They must not depend on the number of chains or threads, since the draws depend on
// them.
double gradient_nanoseconds(const model::Gradient& gradient) {
  constexpr double kOperationTime = 0.03;  // Of vector code: too low an estimate only makes the metric plainer.
  constexpr double kLaunchTime = 5000;
  constexpr double kGpuSpeedUp = 10;
  return gradient.batched ? kLaunchTime + gradient.work * kOperationTime / kGpuSpeedUp : gradient.work * kOperationTime;
}

}  // namespace

SamplePlan::SamplePlan(const SampleOptions& options, const model::Model& model, const model::Gradient* gradient)
    : options(options),
      model(model),
      fixed_parameter(!gradient),
      device(gradient ? gradient->device : "cpu"),
      kept_columns(choose_columns(model.column_names(), options.keep)),
      shape(options.chain.adaptation.shape) {
  check_count(options.init_files, "--init", options.chains);
  check_count(options.metric_files, "--metric-file", options.chains);
  for (const std::string& path : options.init_files) {
    const size_t count = options.init_files.size() == 1 ? options.chains : 1;
    std::ranges::move(read_initial_values(path, count, model), std::back_inserter(initial_values_));
  }
  adaptations_.assign(std::max<size_t>(options.metric_files.size(), 1), options.chain.adaptation);
  if (fixed_parameter) return;
  for (size_t i = 0; i < options.metric_files.size(); ++i) {
    const io::Data file = io::read_data(options.metric_files[i]);
    apply_metric_file(file, options.metric_files[i], model.unconstrained_size(), adaptations_[i]);
    metric_fingerprint_ = fingerprint(file, metric_fingerprint_);
    const bool dense = adaptations_[i].metric->form == inference::Metric::Form::kDense;
    if (dense && options.chain.adaptation.method != Method::kFisher) shape = Shape::kDense;
  }
  for (inference::AdaptationOptions& adaptation : adaptations_) {
    adaptation.shape = shape;
    adaptation.gradient_nanoseconds = gradient_nanoseconds(*gradient);
  }
}

inference::ChainOptions SamplePlan::chain_options(int chain) const {
  inference::ChainOptions result = options.chain;
  result.adaptation = for_chain(adaptations_, chain);
  return result;
}

const io::Data* SamplePlan::initial_values(int chain) const {
  return initial_values_.empty() ? nullptr : &for_chain(initial_values_, chain);
}

std::string SamplePlan::init_file(int chain) const {
  return options.init_files.empty() ? "" : for_chain(options.init_files, chain);
}

std::string SamplePlan::metric_file(int chain) const {
  return options.metric_files.empty() ? "" : for_chain(options.metric_files, chain);
}

RunIdentity SamplePlan::identity(const Fingerprints& inputs) const {
  const auto text = [](const auto& value) { return fmt::to_string(value); };
  const auto hash = [](uint64_t value) { return value == 0 ? "none" : fmt::format("{:016x}", value); };
  const inference::ChainOptions& chain = options.chain;
  const inference::AdaptationOptions& adaptation = chain.adaptation;
  uint64_t init_fingerprint = 0;
  for (const io::Data& values : initial_values_) init_fingerprint = fingerprint(values, init_fingerprint);
  return {
      {"Stanchion's version", text(version())},
      {"the program", hash(inputs.program)},
      {"the data", hash(inputs.data)},
      {"the initial values", hash(init_fingerprint)},
      {"the metric files", hash(metric_fingerprint_)},
      {"--device", device},
      {"--seed", text(options.seed)},
      {"--chains", text(options.chains)},
      {"--warmup", text(chain.warmup)},
      {"--draws", text(chain.draws)},
      {"--thin", text(options.thin)},
      {"--save-warmup", text(options.save_warmup)},
      {"--save-metric", text(options.save_metric)},
      {"--keep", options.keep.empty() ? "all" : text(fmt::join(options.keep, ","))},
      {"--format", options.binary ? "npy" : "csv"},
      {"--init", text(chain.init_radius)},
      {"--max-depth", text(chain.max_depth)},
      {"--integration-time", text(chain.integration_time)},
      {"--adaptation", text(kAdaptationNames[static_cast<size_t>(adaptation.method)])},
      {"--metric", text(kMetricNames[static_cast<size_t>(adaptation.shape)])},
      {"--adapt-delta", text(adaptation.delta)},
      {"--step-size", adaptation.step_size ? text(*adaptation.step_size) : "none"},
      {"Stan's adaptation", fmt::format("{} {} {} {} {} {}", adaptation.gamma, adaptation.kappa, adaptation.t0,
                                        adaptation.init_buffer, adaptation.term_buffer, adaptation.window)},
  };
}

}  // namespace stanchion::run
