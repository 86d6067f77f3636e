// Pathfinder (Zhang, Carpenter, Gelman and Vehtari, arXiv:2108.03782).
#pragma once

#include <optional>

#include "inference/gaussian.hpp"
#include "inference/optimizer.hpp"

namespace stanchion::inference {

struct PathResult {
  Gaussian gaussian;
  double elbo = 0;
  size_t rejections = 0;  // Among the draws behind the ELBO, which leaves them out.
  int iteration = 0;      // Where the approximation was made.
  int iterations = 0;
};

// The best of the normal approximations along one path of L-BFGS. Nothing if none has a draw with a finite density.
std::optional<PathResult> follow_path(
    const Density& density, Point start, const OptimizerOptions& options, size_t elbo_draws, Random& random,
    const std::function<void(const Point& from, const Point& to, double elbo)>& visit);

// Indices drawn with replacement.
std::vector<size_t> resample(std::span<const double> log_weights, size_t count, Random& random);

}  // namespace stanchion::inference
