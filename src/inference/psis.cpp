#include "inference/psis.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

namespace stanchion::inference {
namespace {

constexpr size_t kShortestTail = 5;

double log_sum_exp(std::span<const double> values) {
  const double top = std::ranges::max(values);
  double sum = 0;
  for (const double x : values) sum += std::exp(x - top);
  return top + std::log(sum);
}

struct GeneralizedPareto {
  double shape;
  double scale;

  double quantile(double p) const {
    const double exponential = -std::log1p(-p);
    return scale * (shape == 0 ? exponential : std::expm1(shape * exponential) / shape);
  }
};

// Zhang and Stephens (2009): the posterior mean of theta = -shape / scale over a grid, from sorted values.
GeneralizedPareto fit_tail(const std::vector<double>& excesses) {
  const auto count = static_cast<double>(excesses.size());
  const auto best_shape = [&](double theta) {
    double sum = 0;
    for (const double x : excesses) sum += std::log1p(-theta * x);
    return sum / count;
  };
  const double quartile = excesses[(excesses.size() + 2) / 4 - 1];
  const size_t points = 30 + static_cast<size_t>(std::sqrt(count));
  std::vector<double> grid(points);
  std::vector<double> profile(points);
  for (size_t j = 0; j < points; ++j) {
    const double spacing = 1 - std::sqrt(static_cast<double>(points) / (static_cast<double>(j) + 0.5));
    grid[j] = 1 / excesses.back() + spacing / (3 * quartile);
    const double shape = best_shape(grid[j]);
    profile[j] = count * (std::log(-grid[j] / shape) - shape - 1);
  }
  const double total = log_sum_exp(profile);
  double theta = 0;
  for (size_t j = 0; j < points; ++j) theta += grid[j] * std::exp(profile[j] - total);
  const double shape = best_shape(theta);
  // The shape is drawn towards 1/2 with the weight of ten values.
  return {(count * shape + 5) / (count + 10), -shape / theta};
}

// Replaces the largest ratios, of which the very largest is 1, by quantiles of their fit. Returns its shape.
double smooth_tail(std::vector<double>& log_ratios, double efficiency) {
  constexpr double kUnknown = std::numeric_limits<double>::infinity();
  const auto count = static_cast<double>(log_ratios.size());
  const auto length = static_cast<size_t>(std::ceil(std::min(count / 5, 3 * std::sqrt(count / efficiency))));
  if (length < kShortestTail) return kUnknown;
  std::vector<size_t> order(log_ratios.size());
  std::iota(order.begin(), order.end(), 0);
  const auto by_ratio = [&](size_t i) { return std::pair(log_ratios[i], i); };
  const auto edge = order.end() - static_cast<std::ptrdiff_t>(length) - 1;
  std::ranges::nth_element(order, edge, {}, by_ratio);
  const double log_cutoff = std::max(log_ratios[*edge], std::log(std::numeric_limits<double>::min()));
  std::erase_if(order, [&](size_t i) { return log_ratios[i] <= log_cutoff; });
  if (order.size() < kShortestTail) return kUnknown;
  std::ranges::sort(order, {}, by_ratio);

  const double cutoff = std::exp(log_cutoff);
  std::vector<double> excesses;
  for (const size_t i : order) excesses.push_back(std::exp(log_ratios[i]) - cutoff);
  const GeneralizedPareto fit = fit_tail(excesses);
  if (!std::isfinite(fit.shape) || !(fit.scale > 0)) return kUnknown;
  for (size_t rank = 0; rank < order.size(); ++rank) {
    const double level = (static_cast<double>(rank) + 0.5) / static_cast<double>(order.size());
    log_ratios[order[rank]] = std::min(0.0, std::log(cutoff + fit.quantile(level)));
  }
  return fit.shape;
}

}  // namespace

SmoothedWeights smooth_weights(std::vector<double> log_ratios, double efficiency) {
  const double top = std::ranges::max(log_ratios);
  for (double& x : log_ratios) x -= top;
  const double pareto_k = smooth_tail(log_ratios, efficiency);
  const double total = log_sum_exp(log_ratios);
  for (double& x : log_ratios) x -= total;
  return {std::move(log_ratios), pareto_k};
}

double largest_good_pareto_k(size_t draws) { return std::min(1 - 1 / std::log10(static_cast<double>(draws)), 0.7); }

LeaveOneOut leave_one_out(std::span<const double> log_likelihoods, double efficiency) {
  std::vector<double> log_ratios;
  for (const double x : log_likelihoods) log_ratios.push_back(-x);
  auto [terms, pareto_k] = smooth_weights(std::move(log_ratios), efficiency);
  for (size_t i = 0; i < terms.size(); ++i) terms[i] += log_likelihoods[i];
  return {log_sum_exp(terms), log_sum_exp(log_likelihoods) - std::log(static_cast<double>(terms.size())), pareto_k};
}

}  // namespace stanchion::inference
