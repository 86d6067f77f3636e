// Stan's warm-up: a diagonal metric from the variance of draws in doubling windows, and a step size by dual averaging.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "inference/nuts.hpp"

namespace stanchion::inference {

struct AdaptationOptions {
  double delta = 0.8;  // The mean acceptance statistic to aim for.
  double gamma = 0.05;
  double kappa = 0.75;
  double t0 = 10;
  int init_buffer = 75;
  int term_buffer = 50;
  int window = 25;
};

// Hoffman and Gelman (2014), section 3.2.
class DualAveraging {
 public:
  explicit DualAveraging(const AdaptationOptions& options) : options_(options) {}

  void restart(double step_size);
  // Returns the next step size to try.
  double learn(double accept_stat);
  double settled_step_size() const;

 private:
  AdaptationOptions options_;
  double count_ = 0;
  double log_centre_ = 0;
  double mean_shortfall_ = 0;
  double mean_log_step_ = 0;
};

// Doubles or halves a step size until one leapfrog step's acceptance ratio crosses 0.8.
class StepSizeSearch {
 public:
  explicit StepSizeSearch(double step_size) : step_size_(step_size) {}

  double step_size() const { return step_size_; }
  // Takes the log ratio at step_size(); true when that is the answer. Throws Error if there is none.
  bool learn(double log_ratio);

 private:
  double step_size_;
  std::optional<bool> growing_;
};

class WindowedAdaptation {
 public:
  WindowedAdaptation(size_t size, int warmup, const AdaptationOptions& options);

  // Takes each warm-up transition in turn. True if the metric changed, which calls for a search and restart().
  bool learn(const Transition& transition);
  void restart(double step_size);

  double step_size() const { return step_size_; }
  std::span<const double> inverse_metric() const { return inverse_metric_; }

 private:
  void plan_window(int begin, int size);
  void end_window();

  int warmup_;
  int iteration_ = 0;
  int window_begin_ = 0;
  int window_end_ = 0;
  int last_window_end_ = 0;
  double step_size_ = 1;
  DualAveraging averaging_;
  std::vector<double> inverse_metric_;
  std::vector<double> mean_;
  std::vector<double> squares_;
};

}  // namespace stanchion::inference
