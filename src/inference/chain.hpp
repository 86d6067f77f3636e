// One Markov chain, from its initial point through warm-up to its last draw, as a state machine.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/random.hpp"
#include "inference/adaptation.hpp"
#include "inference/improper.hpp"
#include "inference/nuts.hpp"

namespace stanchion::inference {

struct ChainOptions {
  int warmup = 1000;
  int draws = 1000;
  int max_depth = 10;
  double init_radius = 2;
  AdaptationOptions adaptation;
  double integration_time = 0;  // If positive, every trajectory has this length: static HMC.
  double step_size_jitter = 0;  // Each transition's step size is uniform within this share of the adapted one.
  bool keep_momentum = false;
  device::PhaseSpace* space = nullptr;  // With as many vectors as vectors_for_device() asks for.
};

// How many vectors a chain would like a device to keep: none unless they are large and the metric stays diagonal.
int vectors_for_device(size_t size, const ChainOptions& options);

// Until done(): fill in the gradient that request() asks for, and pass the log density to advance().
class Chain {
 public:
  enum class Event {
    kNone,
    kInitialized,
    kNoInitialPoint,  // The chain is done, and request() still holds the last attempt.
    kTransition,
  };

  // `set_initial_values`, if given, overwrites some of the coordinates of each random initial point.
  Chain(size_t size, const ChainOptions& options, Random random,
        std::function<void(std::span<double>)> set_initial_values = {});

  Request request() { return nuts_.request(); }
  std::span<const double> fetch_requested_point() { return nuts_.fetch_requested_point(); }
  // A rejected point has the log density -inf or NaN. Throws Error if warm-up shows that sampling cannot work.
  Event advance(double log_density);

  bool done() const { return phase_ == Phase::kDone; }
  int initial_attempts() const { return attempts_; }
  int64_t iterations() const { return iterations_; }  // Finished, warm-up included.
  const Transition& transition() const { return nuts_.last(); }
  const std::vector<double>& momentum() const { return momentum_; }  // At its end, if the options keep it.
  double step_size() const { return adaptation_->step_size(); }
  const Metric& metric() const { return adaptation_->metric(); }
  // When warm-up has just ended.
  std::optional<RidgeLead> ridge_lead() const { return runaway_.ridge_lead(transition().point, metric()); }

  // Saves the chain at any time after kInitialized, or restores that into a new chain with the same options. The
  // restored chain repeats the unfinished transition, and goes on exactly as the saved one would have.
  void transfer(Archive& archive);

 private:
  enum class Phase { kInitializing, kSearching, kMoving, kDone };

  void propose_initial_point();
  Event judge_initial_point(double log_density);
  void begin_search();
  void continue_search(double log_density);
  void begin_iteration();
  void end_iteration();

  ChainOptions options_;
  Random random_;
  Random random_at_origin_;  // As it was before the present transition or search.
  std::function<void(std::span<double>)> set_initial_values_;
  Nuts nuts_;
  std::unique_ptr<Adaptation> adaptation_;
  RunawayWatch runaway_;
  StepSizeSearch search_{1};
  std::vector<double> tried_point_;
  std::vector<double> momentum_;
  Phase phase_ = Phase::kInitializing;
  int attempts_ = 0;
  int candidates_ = 0;
  int64_t iterations_ = 0;
};

}  // namespace stanchion::inference
