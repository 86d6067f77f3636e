// Fits a metric to draws and their gradients.
//
// The Fisher divergence of the whitened posterior from a standard normal is least for the inverse metric S with
// S Cov(gradient) S = Cov(draw), which for a normal posterior is exact as soon as the draws span the space.
#pragma once

#include "inference/adaptation.hpp"

namespace stanchion::inference {

struct Evidence {
  explicit Evidence(size_t size) : points(size), gradients(size), kept_points(size, 0), kept_gradients(size, 0) {}

  // Every draw serves the diagonal. Only those that are kept serve the correlations.
  void add(const Transition& transition, bool keep);
  void merge(const Evidence& later);
  void transfer(Archive& archive);

  Moments points;
  Moments gradients;
  Matrix kept_points;
  Matrix kept_gradients;
};

struct FitCosts {
  double gradient_nanoseconds = 0;
  double budget_nanoseconds = 0;  // For the fit itself.
  bool dense_at_any_cost = false;
};

struct MetricFit {
  Metric metric;
  double speed_up = 1;  // Expected over a diagonal metric, in time.
};

// Chooses the form that promises an effective draw in the least time. `previous` fills the gaps in the evidence.
MetricFit fit_metric(Evidence evidence, const Metric& previous, const FitCosts& costs);

double leapfrog_nanoseconds(const Metric& metric, double gradient_nanoseconds);

}  // namespace stanchion::inference
