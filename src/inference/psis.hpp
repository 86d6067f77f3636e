// Pareto-smoothed importance sampling (Vehtari, Simpson, Gelman, Yao and Gabry, arXiv:1507.02646).
#pragma once

#include <span>
#include <vector>

namespace stanchion::inference {

struct SmoothedWeights {
  std::vector<double> log_weights;  // Normalised.
  double pareto_k;                  // Infinite if the tail is too short to fit, and then nothing is smoothed.
};

// A ratio may be -inf, but not all of them. `efficiency` is the effective sample size for each draw.
SmoothedWeights smooth_weights(std::vector<double> log_ratios, double efficiency = 1);

// Above this, estimates from so many weighted draws are unreliable.
double largest_good_pareto_k(size_t draws);

// For one observation.
struct LeaveOneOut {
  double elpd;
  double lpd;  // Without leaving it out.
  double pareto_k;
};

// The log likelihoods must be finite.
LeaveOneOut leave_one_out(std::span<const double> log_likelihoods, double efficiency);

}  // namespace stanchion::inference
