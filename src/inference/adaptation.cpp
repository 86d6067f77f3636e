#include "inference/adaptation.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"

namespace stanchion::inference {
namespace {

constexpr int kShortestMetricWarmup = 20;

[[noreturn]] void fail_as_improper(const std::string& symptom) {
  throw Error("the posterior appears to be improper: " + symptom +
              ". Check that every parameter has a prior or bounds");
}

}  // namespace

void DualAveraging::restart(double step_size) {
  count_ = mean_shortfall_ = mean_log_step_ = 0;
  log_centre_ = std::log(10 * step_size);
}

double DualAveraging::learn(double accept_stat) {
  ++count_;
  mean_shortfall_ += (options_.delta - accept_stat - mean_shortfall_) / (count_ + options_.t0);
  const double log_step = log_centre_ - mean_shortfall_ * std::sqrt(count_) / options_.gamma;
  mean_log_step_ += (log_step - mean_log_step_) * std::pow(count_, -options_.kappa);
  return std::exp(log_step);
}

double DualAveraging::settled_step_size() const { return std::exp(mean_log_step_); }

bool StepSizeSearch::learn(double log_ratio) {
  const bool accepts = log_ratio > std::log(0.8);
  if (!growing_) growing_ = accepts;
  if (accepts != *growing_) return true;
  step_size_ *= accepts ? 2 : 0.5;
  if (accepts && step_size_ > 1e7) fail_as_improper("the density stays level however long a step is");
  if (step_size_ == 0) throw Error("no step size is small enough for this posterior. Check that it is continuous");
  return false;
}

WindowedAdaptation::WindowedAdaptation(size_t size, int warmup, const AdaptationOptions& options)
    : warmup_(warmup), averaging_(options), inverse_metric_(size, 1.0), mean_(size), squares_(size) {
  if (warmup < kShortestMetricWarmup) return;
  if (options.init_buffer + options.window + options.term_buffer <= warmup) {
    last_window_end_ = warmup - options.term_buffer;
    plan_window(options.init_buffer, options.window);
  } else {
    window_begin_ = warmup * 15 / 100;
    window_end_ = last_window_end_ = warmup - warmup / 10;
  }
}

// A window takes in the rest if the next, of twice its size, would not fit.
void WindowedAdaptation::plan_window(int begin, int size) {
  window_begin_ = begin;
  window_end_ = begin + int64_t{3} * size > last_window_end_ ? last_window_end_ : begin + size;
}

void WindowedAdaptation::restart(double step_size) {
  step_size_ = step_size;
  averaging_.restart(step_size);
}

bool WindowedAdaptation::learn(const Transition& transition) {
  step_size_ = averaging_.learn(transition.accept_stat);
  if (++iteration_ == warmup_) step_size_ = averaging_.settled_step_size();
  if (iteration_ <= window_begin_ || iteration_ > window_end_) return false;
  const double share = 1.0 / (iteration_ - window_begin_);
  for (size_t i = 0; i < mean_.size(); ++i) {
    const double deviation = transition.point[i] - mean_[i];
    mean_[i] += share * deviation;
    squares_[i] += deviation * (transition.point[i] - mean_[i]);
  }
  if (iteration_ < window_end_) return false;
  end_window();
  return true;
}

void WindowedAdaptation::end_window() {
  const int size = window_end_ - window_begin_;
  const double count = size;
  for (size_t i = 0; i < mean_.size(); ++i) {
    // As if five more draws had a variance of 0.001.
    inverse_metric_[i] = (count * squares_[i] / (count - 1) + 5e-3) / (count + 5);
    if (!std::isfinite(inverse_metric_[i])) fail_as_improper("the variance of a parameter overflowed");
    mean_[i] = squares_[i] = 0;
  }
  plan_window(window_end_, std::min(size, last_window_end_ / 2) * 2);
}

}  // namespace stanchion::inference
