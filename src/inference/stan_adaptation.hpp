// Stan's warm-up: a metric from the covariance of draws in doubling windows, and a step size by dual averaging.
#pragma once

#include "inference/adaptation.hpp"

namespace stanchion::inference {

class StanAdaptation : public Adaptation {
 public:
  StanAdaptation(size_t size, int warmup, const AdaptationOptions& options);

  Change learn(const Transition& transition) override;
  void restart(double step_size) override;
  void transfer(Archive& archive) override;

 private:
  void learn_step_size(double accept_stat);
  void plan_window(int begin, int size);
  void add_draw(std::span<const double> point);
  void end_window();

  AdaptationOptions options_;
  int warmup_;
  int iteration_ = 0;
  int window_begin_ = 0;
  int window_end_ = 0;
  int last_window_end_ = 0;
  Moments moments_;
  Matrix products_;  // Of deviations, in the lower triangle. Empty unless the metric is dense.

  double steps_ = 0;  // Since the last restart.
  double log_centre_ = 0;
  double mean_shortfall_ = 0;
  double mean_log_step_ = 0;
};

}  // namespace stanchion::inference
