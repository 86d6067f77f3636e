// What the tests of the sampler share.
#pragma once

#include <functional>
#include <vector>

#include "inference/chain.hpp"

namespace stanchion::inference {

using Posterior = std::function<double(Request)>;
using Method = AdaptationOptions::Method;
using Shape = AdaptationOptions::Shape;

struct Draws {
  std::vector<std::vector<double>> coordinates;
  std::vector<Transition> transitions;
  Metric metric;
  int64_t gradients = 0;  // Warm-up included.

  // Holds the mean of f over a coordinate to four standard errors.
  void expect_mean(size_t coordinate, const std::function<double(double)>& f, double expected) const;
};

Draws sample(size_t size, const Posterior& density, const ChainOptions& options, Random random = {1, 2});

// Coordinate i is i + 1 times the sum of a standard normal and a common term with the variance `shared`.
Posterior one_factor_normal(double shared);

inline double itself(double x) { return x; }
inline double square(double x) { return x * x; }

}  // namespace stanchion::inference
