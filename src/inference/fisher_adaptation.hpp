// The default warm-up: a metric fitted to draws and their gradients, in windows that start small and grow by half.
#pragma once

#include <cmath>

#include "inference/adaptation.hpp"
#include "inference/metric_fit.hpp"

namespace stanchion::inference {

class FisherAdaptation : public Adaptation {
 public:
  FisherAdaptation(size_t size, int warmup, const AdaptationOptions& options);

  int initial_candidates() const override;
  void start(std::span<const double> gradient, bool has_spare) override;
  Change learn(const Transition& transition) override;
  int limit_depth(int max_depth) const override;
  double heat() const override;
  double step_factor(int64_t draw) const override;
  void transfer(Archive& archive) override;

 private:
  double caution() const;
  double rejection_target() const;
  void learn_step_size(const Transition& transition);
  int watch_from() const { return origin_ + (warmup_ - origin_) / 4; }
  bool escaped(double log_density, double deviations) const;
  void begin_again();
  double log_mass() const;
  Change change_start();
  Change look_elsewhere();
  Change explore(double log_density);
  void plan_window();
  bool end_window();

  size_t size_;
  int warmup_;
  int last_window_end_;
  AdaptationOptions::Shape shape_;
  bool metric_given_;
  double delta_;
  double gradient_nanoseconds_;

  int iteration_ = 0;
  int origin_ = 0;  // Where the present series of windows began.
  int window_end_ = 0;
  int stride_ = 0;  // Between the draws that the window keeps; 0 if it keeps none.
  Evidence earlier_;
  Evidence window_;
  Moments earlier_levels_;  // Of the log density.
  Moments levels_;
  double leapfrogs_ = 0;  // In this window.
  double speed_up_ = 1;   // Expected of the metric over a diagonal one.

  bool has_spare_ = false;
  int started_at_ = 0;
  double rival_log_mass_ = -HUGE_VAL;  // Where the first initial point led, while the second is tried.
  int excursion_end_ = 0;              // Of the last one; at most origin_ until this series has had its own.

  double steps_ = 0;  // Since the metric changed.
  double mean_log_step_ = 0;
  int troubles_ = 0;
  int divergences_ = 0;
};

}  // namespace stanchion::inference
