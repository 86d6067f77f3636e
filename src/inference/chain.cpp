#include "inference/chain.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace stanchion::inference {
namespace {

constexpr int kMostInitialAttempts = 100;

}  // namespace

int vectors_for_device(size_t size, const ChainOptions& options) {
  const AdaptationOptions& adaptation = options.adaptation;
  const bool diagonal = size > kMostCoordinatesForLowRank && adaptation.shape != AdaptationOptions::Shape::kDense &&
                        (!adaptation.metric || adaptation.metric->form == Metric::Form::kDiagonal);
  return diagonal && !options.keep_momentum ? Nuts::vector_count(options.max_depth) : 0;
}

Chain::Chain(size_t size, const ChainOptions& options, Random random,
             std::function<void(std::span<double>)> set_initial_values)
    : options_(options),
      random_(random),
      random_at_origin_(random),
      set_initial_values_(std::move(set_initial_values)),
      nuts_(size, options.max_depth, vectors_for_device(size, options) > 0 ? options.space : nullptr),
      adaptation_(make_adaptation(size, options.warmup, options.adaptation)),
      runaway_(size, options.warmup),
      tried_point_(size) {
  propose_initial_point();
}

Chain::Event Chain::advance(double log_density) {
  switch (phase_) {
    case Phase::kMoving:
      if (!nuts_.continue_transition(log_density, random_)) break;
      end_iteration();
      return Event::kTransition;
    case Phase::kSearching: continue_search(log_density); break;
    case Phase::kInitializing: return judge_initial_point(log_density);
    case Phase::kDone: break;
  }
  return Event::kNone;
}

void Chain::propose_initial_point() {
  const std::span<double> point = request().point;
  for (double& x : point) x = std::lerp(-options_.init_radius, options_.init_radius, random_.uniform());
  if (set_initial_values_) set_initial_values_(point);
}

Chain::Event Chain::judge_initial_point(double log_density) {
  ++attempts_;
  const auto [point, gradient, space] = request();
  std::ranges::copy(point, tried_point_.begin());
  if (std::isfinite(log_density) && std::ranges::all_of(gradient, [](double x) { return std::isfinite(x); })) {
    nuts_.offer(log_density);
    ++candidates_;
  }
  const int wanted = set_initial_values_ ? 1 : adaptation_->initial_candidates();
  if (candidates_ == 0 ? attempts_ < kMostInitialAttempts : attempts_ < wanted) {
    propose_initial_point();
    if (!std::ranges::equal(request().point, tried_point_))
      return Event::kNone;  // Otherwise nothing is left to chance.
  }
  if (candidates_ == 0) {
    phase_ = Phase::kDone;
    return Event::kNoInitialPoint;
  }
  adaptation_->start(nuts_.last().gradient, candidates_ > 1);
  nuts_.set_metric(metric());
  const bool adapts = options_.warmup > 0 && options_.adaptation.method != AdaptationOptions::Method::kNone;
  adapts || !options_.adaptation.step_size ? begin_search() : begin_iteration();
  return Event::kInitialized;
}

void Chain::begin_search() {
  phase_ = Phase::kSearching;
  random_at_origin_ = random_;
  search_ = StepSizeSearch(step_size());
  nuts_.begin_probe(search_.step_size(), random_);
}

void Chain::continue_search(double log_density) {
  if (search_.learn(nuts_.end_probe(log_density))) {
    adaptation_->restart(search_.step_size());
    begin_iteration();
  } else {
    nuts_.begin_probe(search_.step_size(), random_);
  }
}

void Chain::begin_iteration() {
  phase_ = iterations_ - options_.warmup < options_.draws ? Phase::kMoving : Phase::kDone;
  random_at_origin_ = random_;
  if (phase_ == Phase::kDone) return;
  const int depth = iterations_ < options_.warmup ? adaptation_->limit_depth(options_.max_depth) : options_.max_depth;
  const double jitter = options_.step_size_jitter;
  const double step = jitter > 0 ? step_size() * (1 + jitter * (2 * random_.uniform() - 1)) : step_size();
  if (options_.integration_time > 0) {
    const double steps = std::clamp(options_.integration_time / step_size(), 1.0, std::ldexp(1.0, depth) - 1);
    nuts_.begin_static_transition(step, static_cast<int>(steps), random_);
  } else {
    const double heat = adaptation_->heat();  // Energy errors grow with its square.
    const double factor =
        iterations_ < options_.warmup ? 1 / heat : adaptation_->step_factor(iterations_ - options_.warmup);
    nuts_.begin_transition(factor * step, depth, random_, heat);
  }
}

void Chain::end_iteration() {
  using Change = Adaptation::Change;
  if (options_.keep_momentum) momentum_ = to_momentum(metric(), nuts_.whitened_momentum());
  if (++iterations_ > options_.warmup) return begin_iteration();
  runaway_.observe(iterations_, nuts_.last());
  const Change change = adaptation_->learn(nuts_.last());
  if (change == Change::kNone) return begin_iteration();
  if (change == Change::kReturnToBookmark || change == Change::kSpareStart) nuts_.return_to_bookmark();
  if (change == Change::kSpareStart) adaptation_->start(nuts_.last().gradient, false);
  nuts_.set_metric(metric());
  if (change == Change::kMetricAndBookmark) nuts_.set_bookmark();
  change == Change::kMetricAndSearch || change == Change::kSpareStart ? begin_search() : begin_iteration();
}

void Chain::transfer(Archive& archive) {
  bool searching = phase_ == Phase::kSearching;
  archive | searching | iterations_ | random_at_origin_;
  nuts_.transfer(archive);
  adaptation_->transfer(archive);
  runaway_.transfer(archive);
  if (!archive.restoring()) return;
  random_ = random_at_origin_;
  nuts_.set_metric(metric());
  searching ? begin_search() : begin_iteration();
}

}  // namespace stanchion::inference
