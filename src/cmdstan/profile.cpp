#include "cmdstan/profile.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <limits>
#include <map>
#include <mutex>

#include "base/system.hpp"
#include "cmdstan/text.hpp"
#include "device/explanation.hpp"

namespace stanchion::cmdstan {

struct ProfiledModel::Usage {
  std::unique_ptr<model::Gradient> gradient;
  size_t point_size = 0;
  std::mutex mutex;
  int64_t evaluations = 0;
  std::vector<double> point;  // One that was accepted late in the run.
};

namespace {

using stan::BlockKind;
using Step = device::Explanation::Step;
using Usage = ProfiledModel::Usage;

constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();

class CountingEvaluator : public model::Evaluator {
 public:
  explicit CountingEvaluator(Usage& usage) : usage_(usage), inner_(usage.gradient->evaluator()) {}
  ~CountingEvaluator() override {
    const std::lock_guard lock(usage_.mutex);
    usage_.evaluations += static_cast<int64_t>(count_);
    if (!point_.empty()) usage_.point = std::move(point_);
  }

  void evaluate(std::span<model::Evaluation> batch) override {
    inner_->evaluate(batch);
    for (const model::Evaluation& evaluation : batch) {
      wanted_ = std::has_single_bit(++count_) || wanted_;
      if (!wanted_ || evaluation.rejected || evaluation.space) continue;
      point_.assign(evaluation.point, evaluation.point + usage_.point_size);
      wanted_ = false;
    }
  }

  device::PhaseSpace* phase_space(int chain) override { return inner_->phase_space(chain); }

 private:
  Usage& usage_;
  std::unique_ptr<model::Evaluator> inner_;
  uint64_t count_ = 0;
  bool wanted_ = true;
  std::vector<double> point_;
};

class CountingGradient : public model::Gradient {
 public:
  explicit CountingGradient(Usage& usage) : Gradient(*usage.gradient), usage_(usage) {}
  std::unique_ptr<model::Evaluator> evaluator() const override { return std::make_unique<CountingEvaluator>(usage_); }
  device::Explanation explain(const double* point) const override { return usage_.gradient->explain(point); }

 private:
  Usage& usage_;
};

// The operations of a step that come from the blocks of this name.
double operations_in(const Step& step, const ProfileBlocks& blocks, const std::string& name) {
  std::map<std::pair<const SourceFile*, uint32_t>, double> shares;
  double sum = 0;
  for (const auto& [place, repeats] : step.sources) {
    const auto [entry, is_new] = shares.try_emplace({place.file, place.begin});
    if (is_new) entry->second = blocks.share(name, place);
    sum += entry->second * repeats;
  }
  return sum;
}

double operations(const Step& step) {
  double sum = 0;
  for (const auto& source : step.sources) sum += source.repeats;
  return sum;
}

double seconds_in(const device::Explanation& timed, const ProfileBlocks& blocks, const std::string& name) {
  double seconds = 0;
  for (const Step& step : timed.steps) {
    seconds += step.seconds.value_or(0) * operations_in(step, blocks, name) / std::max(operations(step), 1.0);
  }
  return seconds / timed.chains;
}

// A draw's code is timed as a whole, so its steps get the time in proportion to their operations.
device::Explanation time_draw(const model::Model& model, std::span<const double> point) {
  using Clock = std::chrono::steady_clock;
  const auto draws = model.draws({.device = "cpu"});
  const auto writer = draws->writer();
  std::vector<double> columns(model.column_names().size());
  Random random(0, 0);
  double least = std::numeric_limits<double>::infinity();
  for (int run = 0; run < 3; ++run) {
    const Clock::time_point start = Clock::now();
    writer->write(point, random, columns);
    least = std::min(least, std::chrono::duration<double>(Clock::now() - start).count());
  }
  device::Explanation result = draws->explain();
  double all = 1;
  for (const Step& step : result.steps) all += operations(step);
  for (Step& step : result.steps) step.seconds = least * operations(step) / all;
  return result;
}

std::string as_field(const std::string& text) {
  return text.find_first_of(",\"") == std::string::npos ? text : '"' + replaced(text, "\"", "\"\"") + '"';
}

}  // namespace

ProfiledModel::ProfiledModel(run::Inputs inputs, stan::Program program, io::Data data, model::Options options)
    : ProfiledModel(ProfileBlocks(program), inputs, program, data, options) {}

ProfiledModel::ProfiledModel(ProfileBlocks blocks, run::Inputs& inputs, stan::Program& program, io::Data& data,
                             model::Options& options)
    : LoadedModel(std::move(inputs), std::move(program), std::move(data), std::move(options)),
      blocks_(std::move(blocks)),
      usage_(std::make_shared<Usage>()) {}

std::unique_ptr<model::Gradient> ProfiledModel::gradient(const model::DeviceRequest& request,
                                                         model::Terms terms) const {
  std::unique_ptr<model::Gradient> compiled = LoadedModel::gradient(request, terms);
  // A run must see a gradient in mixed precision as it is, in order to check it.
  if (blocks_.names().empty() || compiled->precision != device::Precision::kFloat64) return compiled;
  usage_->gradient = std::move(compiled);
  usage_->point_size = (*this)->unconstrained_size();
  return std::make_unique<CountingGradient>(*usage_);
}

void ProfiledModel::write_profile(const std::filesystem::path& path, int64_t draws) const {
  if (blocks_.names().empty()) return;
  const Usage& usage = *usage_;
  const bool has_point = usage.point.size() == (*this)->unconstrained_size();
  const device::Explanation gradient =
      usage.point.empty() ? device::Explanation() : usage.gradient->explain(usage.point.data());
  std::optional<device::Explanation> draw;
  std::string text =
      "name,thread_id,total_time,forward_time,reverse_time,chain_stack,no_chain_stack,autodiff_calls,no_autodiff_"
      "calls\n";
  for (const std::string& name : blocks_.names()) {
    const bool transforms = blocks_.runs_in(name, BlockKind::TransformedParameters);
    const int64_t gradients = transforms || blocks_.runs_in(name, BlockKind::Model) ? usage.evaluations : 0;
    const int64_t rows = transforms || blocks_.runs_in(name, BlockKind::GeneratedQuantities) ? draws : 0;
    const bool on_loading = blocks_.runs_in(name, BlockKind::TransformedData);
    if (gradients + rows == 0 && !on_loading) continue;
    double seconds =
        gradients + rows == 0 ? kUnknown : static_cast<double>(gradients) * seconds_in(gradient, blocks_, name);
    if (rows > 0 && has_point && !draw) draw = time_draw(**this, usage.point);
    if (rows > 0) seconds += draw ? static_cast<double>(rows) * seconds_in(*draw, blocks_, name) : kUnknown;
    text += fmt::format("{0},1,{1:g},{1:g},0,0,0,{2},{3}\n", as_field(name), seconds, gradients,
                        rows + (on_loading ? 1 : 0));
  }
  File(path, File::Mode::kReplace).write(text);
}

}  // namespace stanchion::cmdstan
