// Automatic differentiation variational inference (Kucukelbir, Tran, Ranganath, Gelman and Blei, arXiv:1603.00788).
#pragma once

#include <array>

#include "inference/gaussian.hpp"

namespace stanchion::inference {

// The defaults are CmdStan's.
struct AdviOptions {
  bool full_rank = false;
  int iterations = 10'000;
  int gradient_draws = 1;
  int elbo_draws = 100;
  double eta = 0;  // The scale of the steps; 0 to choose it by short trials.
  int adapt_iterations = 50;
  double tol_rel_obj = 0.01;
  int elbo_interval = 100;
};

struct AdviResult {
  Gaussian gaussian;
  double eta = 0;
  double elbo = 0;
  int iterations = 0;
  bool converged = false;
};

struct AdviIteration {
  bool tuning = false;  // It is part of a trial of `eta`.
  int iteration = 0;    // From 1, through all the trials, and then from 1 again.
  double eta = 0;
  std::optional<double> elbo;  // Where it was estimated.
  double mean_change = 0;      // Of the last few ELBOs, relative.
  double median_change = 0;
};

inline constexpr std::array kTrialEtas = {100.0, 10.0, 1.0, 0.1, 0.01};

// Starts from a standard normal around `start`. Throws Error if the density is rejected almost everywhere.
AdviResult fit_advi(const Density& density, const Vector& start, const AdviOptions& options, Random& random,
                    const std::function<void(const AdviIteration&)>& visit);

}  // namespace stanchion::inference
