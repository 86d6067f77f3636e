// Automatic differentiation variational inference (Kucukelbir, Tran, Ranganath, Gelman and Blei, arXiv:1603.00788).
#pragma once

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

// Starts from a standard normal around `start`. Throws Error if the density is rejected almost everywhere.
AdviResult fit_advi(const Density& density, const Vector& start, const AdviOptions& options, Random& random);

}  // namespace stanchion::inference
