#include "inference/stan_adaptation.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "inference/improper.hpp"

namespace stanchion::inference {

StanAdaptation::StanAdaptation(size_t size, int warmup, const AdaptationOptions& options)
    : Adaptation(size, options), options_(options), warmup_(warmup), moments_(size) {
  constexpr int kShortestMetricWarmup = 20;
  if (warmup < kShortestMetricWarmup || options.shape == AdaptationOptions::Shape::kUnit) return;
  if (options.shape == AdaptationOptions::Shape::kDense) products_ = Matrix(size, size);
  if (int64_t{options.init_buffer} + options.window + options.term_buffer <= warmup) {
    last_window_end_ = warmup - options.term_buffer;
    plan_window(options.init_buffer, options.window);
  } else {
    window_begin_ = static_cast<int>(int64_t{warmup} * 15 / 100);
    window_end_ = last_window_end_ = warmup - warmup / 10;
  }
}

// A window takes in the rest if the next, of twice its size, would not fit.
void StanAdaptation::plan_window(int begin, int size) {
  window_begin_ = begin;
  window_end_ = begin + int64_t{3} * size > last_window_end_ ? last_window_end_ : begin + size;
}

void StanAdaptation::restart(double step_size) {
  step_size_ = step_size;
  steps_ = mean_shortfall_ = mean_log_step_ = 0;
  log_centre_ = std::log(10 * step_size);
}

// Hoffman and Gelman (2014), section 3.2.
void StanAdaptation::learn_step_size(double accept_stat) {
  ++steps_;
  mean_shortfall_ += (options_.delta - accept_stat - mean_shortfall_) / (steps_ + options_.t0);
  const double log_step = log_centre_ - mean_shortfall_ * std::sqrt(steps_) / options_.gamma;
  mean_log_step_ += (log_step - mean_log_step_) * std::pow(steps_, -options_.kappa);
  step_size_ = std::exp(iteration_ == warmup_ ? mean_log_step_ : log_step);
}

Adaptation::Change StanAdaptation::learn(const Transition& transition) {
  ++iteration_;
  learn_step_size(transition.accept_stat);
  if (iteration_ <= window_begin_ || iteration_ > window_end_) return Change::kNone;
  add_draw(transition.point);
  if (iteration_ < window_end_) return Change::kNone;
  end_window();
  return Change::kMetricAndSearch;
}

void StanAdaptation::add_draw(std::span<const double> point) {
  const std::vector<double>& mean = moments_.mean;
  for (size_t j = 0; j < products_.columns(); ++j) {
    const double weight = (point[j] - mean[j]) * moments_.count / (moments_.count + 1);
    double* column = products_.column(j);
    for (size_t i = j; i < point.size(); ++i) column[i] += weight * (point[i] - mean[i]);
  }
  moments_.add(point);
}

void StanAdaptation::end_window() {
  const size_t size = moments_.mean.size();
  const double count = moments_.count;
  // As if five more draws were independent, with a variance of 0.001.
  const auto shrink = [&](double sum, bool diagonal) {
    return (count * sum / (count - 1) + 5e-3 * diagonal) / (count + 5);
  };
  for (double& sum : moments_.squares) sum = shrink(sum, true);
  for (size_t j = 0; j < products_.columns(); ++j) {
    for (size_t i = j; i < size; ++i) products_(i, j) = products_(j, i) = shrink(products_(i, j), i == j);
  }
  std::optional<Metric> metric = products_.columns() > 0 ? dense_metric(products_) : diagonal_metric(moments_.squares);
  if (!metric) fail_as_improper("the covariance of the draws is too large to represent");
  metric_ = std::move(*metric);
  moments_ = Moments(size);
  products_ = Matrix(products_.rows(), products_.columns());
  plan_window(window_end_, std::min(window_end_ - window_begin_, last_window_end_ / 2) * 2);
}

void StanAdaptation::transfer(Archive& archive) {
  Adaptation::transfer(archive);
  archive | iteration_ | window_begin_ | window_end_ | steps_ | log_centre_ | mean_shortfall_ | mean_log_step_;
  moments_.transfer(archive);
  products_.transfer(archive);
}

}  // namespace stanchion::inference
