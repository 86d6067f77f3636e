#include "inference/adaptation.hpp"

#include <cmath>

#include "base/error.hpp"
#include "inference/fisher_adaptation.hpp"
#include "inference/improper.hpp"
#include "inference/stan_adaptation.hpp"

namespace stanchion::inference {

Adaptation::Adaptation(size_t size, const AdaptationOptions& options)
    : step_size_(options.step_size.value_or(1)),
      metric_(options.metric.value_or(Metric{.scale = std::vector(size, 1.0)})) {}

void Adaptation::transfer(Archive& archive) {
  archive | step_size_;
  metric_.transfer(archive);
}

std::unique_ptr<Adaptation> make_adaptation(size_t size, int warmup, const AdaptationOptions& options) {
  using Method = AdaptationOptions::Method;
  if (warmup == 0 || options.method == Method::kNone) return std::make_unique<Adaptation>(size, options);
  if (options.method == Method::kStan) return std::make_unique<StanAdaptation>(size, warmup, options);
  return std::make_unique<FisherAdaptation>(size, warmup, options);
}

bool StepSizeSearch::learn(double log_ratio) {
  const bool accepts = log_ratio > std::log(0.8);
  if (!growing_) growing_ = accepts;
  if (accepts != *growing_) return true;
  step_size_ *= accepts ? 2 : 0.5;
  if (accepts && step_size_ > kRunaway) fail_as_improper("the density stays level however long a step is");
  if (step_size_ == 0) throw Error("no step size is small enough for this posterior. Check that it is continuous");
  return false;
}

void Moments::add(std::span<const double> values) {
  const double share = 1 / ++count;
  for (size_t i = 0; i < mean.size(); ++i) {
    const double deviation = values[i] - mean[i];
    mean[i] += share * deviation;
    squares[i] += deviation * (values[i] - mean[i]);
  }
}

void Moments::merge(const Moments& other) {
  const double share = other.count / (count + other.count);
  for (size_t i = 0; i < mean.size(); ++i) {
    const double gap = other.mean[i] - mean[i];
    mean[i] += share * gap;
    squares[i] += other.squares[i] + count * share * gap * gap;
  }
  count += other.count;
}

}  // namespace stanchion::inference
