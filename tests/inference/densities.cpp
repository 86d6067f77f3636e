#include "densities.hpp"

#include <gtest/gtest.h>

#include "inference/diagnostics.hpp"

namespace stanchion::inference {

void Draws::expect_mean(size_t coordinate, const std::function<double(double)>& f, double expected) const {
  std::vector<double> values;
  for (const double x : coordinates[coordinate]) values.push_back(f(x));
  const Summary summary = Summarizer(1, values.size()).summarize(values);
  EXPECT_NEAR(summary.mean, expected, 4 * summary.mcse) << "coordinate " << coordinate;
  EXPECT_GT(summary.ess_bulk, 0.05 * static_cast<double>(values.size()));
}

Draws sample(size_t size, const Posterior& density, const ChainOptions& options, Random random) {
  Chain chain(size, options, random);
  Draws draws{.coordinates = std::vector<std::vector<double>>(size)};
  for (; !chain.done(); ++draws.gradients) {
    if (chain.advance(density(chain.request())) != Chain::Event::kTransition || chain.iterations() <= options.warmup)
      continue;
    draws.transitions.push_back(chain.transition());
    for (size_t i = 0; i < size; ++i) draws.coordinates[i].push_back(chain.transition().point[i]);
  }
  draws.metric = chain.metric();
  return draws;
}

Posterior one_factor_normal(double shared) {
  return [shared](Request at) {
    const size_t size = at.point.size();
    double sum = 0, log_density = 0;
    for (size_t i = 0; i < size; ++i) sum += at.point[i] / (i + 1);
    for (size_t i = 0; i < size; ++i) {
      at.gradient[i] = (shared * sum / (1 + shared * size) - at.point[i] / (i + 1)) / (i + 1);
      log_density += 0.5 * at.point[i] * at.gradient[i];
    }
    return log_density;
  };
}

}  // namespace stanchion::inference
