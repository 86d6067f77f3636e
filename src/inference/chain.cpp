#include "inference/chain.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace stanchion::inference {
namespace {

constexpr int kMostInitialAttempts = 100;

}  // namespace

Chain::Chain(size_t size, const ChainOptions& options, Random random,
             std::function<void(std::span<double>)> set_initial_values)
    : options_(options),
      random_(random),
      set_initial_values_(std::move(set_initial_values)),
      nuts_(size, options.max_depth),
      adaptation_(size, options.warmup, options.adaptation),
      failed_point_(size) {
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
  const auto [point, gradient] = request();
  if (std::isfinite(log_density) && std::ranges::all_of(gradient, [](double x) { return std::isfinite(x); })) {
    nuts_.start(log_density);
    begin_search();
    return Event::kInitialized;
  }
  if (attempts_ < kMostInitialAttempts) {
    std::ranges::copy(point, failed_point_.begin());
    propose_initial_point();
    if (!std::ranges::equal(point, failed_point_)) return Event::kNone;  // Otherwise nothing is left to chance.
  }
  phase_ = Phase::kDone;
  return Event::kNoInitialPoint;
}

void Chain::begin_search() {
  phase_ = Phase::kSearching;
  search_ = StepSizeSearch(adaptation_.step_size());
  nuts_.begin_probe(search_.step_size(), random_);
}

void Chain::continue_search(double log_density) {
  if (search_.learn(nuts_.end_probe(log_density))) {
    adaptation_.restart(search_.step_size());
    begin_iteration();
  } else {
    nuts_.begin_probe(search_.step_size(), random_);
  }
}

void Chain::begin_iteration() {
  phase_ = iterations_ - options_.warmup < options_.draws ? Phase::kMoving : Phase::kDone;
  if (phase_ == Phase::kMoving) nuts_.begin_transition(adaptation_.step_size(), random_);
}

void Chain::end_iteration() {
  if (iterations_++ < options_.warmup && adaptation_.learn(nuts_.last())) {
    nuts_.set_inverse_metric(adaptation_.inverse_metric());
    begin_search();
  } else {
    begin_iteration();
  }
}

}  // namespace stanchion::inference
