// The checks of a fit, in plain words.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "run/summary.hpp"

namespace stanchion::run {
namespace {

constexpr double kLeastEssInAChain = 100;
constexpr double kLeastEbfmi = 0.3;

std::string share(const FitSummary& fit, size_t count) {
  const size_t all = fit.chains * fit.draws;
  return fmt::format("{} of {} transitions ({:.1f}%)", count, all,
                     100.0 * static_cast<double>(count) / static_cast<double>(all));
}

Finding check_divergences(const FitSummary& fit) {
  if (fit.divergences == 0) return {"no transition diverged."};
  return {fmt::format("{} diverged, so the estimates may be biased.", share(fit, fit.divergences)),
          "Try a higher --adapt-delta, such as 0.95, or reparameterise the model."};
}

Finding check_depth(const FitSummary& fit) {
  if (fit.at_max_depth == 0) return {fmt::format("no transition reached the maximum tree depth of {}.", fit.max_depth)};
  return {fmt::format("{} reached the maximum tree depth of {}, which slows mixing.", share(fit, fit.at_max_depth),
                      fit.max_depth),
          "Try a higher --max-depth, or rescale or reparameterise the model."};
}

Finding check_energy(const FitSummary& fit) {
  const double lowest = std::ranges::min(fit.ebfmi);
  const size_t low = std::ranges::count_if(fit.ebfmi, [](double x) { return x < kLeastEbfmi; });
  if (low == 0)
    return {fmt::format("E-BFMI is at least {} in every chain; the lowest is {:.2f}.", kLeastEbfmi, lowest)};
  return {fmt::format("E-BFMI is below {} in {}; the lowest is {:.2f}.", kLeastEbfmi, counted(low, "chain"), lowest),
          "The sampler may miss the tails. Use non-centred parameters, or priors with lighter tails."};
}

struct Extreme {
  const FitSummary::Variable* variable = nullptr;  // Null if the statistic is unknown for all.
  double value = 0;
  size_t above = 0;
};

Extreme find_highest(const FitSummary& fit, double (*statistic)(const inference::Summary&), double limit) {
  Extreme highest;
  for (const FitSummary::Variable& variable : fit.variables) {
    const double value = statistic(variable.summary);
    if (std::isnan(value)) continue;
    highest.above += value > limit;
    if (!highest.variable || value > highest.value) highest = {&variable, value, highest.above};
  }
  return highest;
}

Finding check_rhat(const Extreme& rhat) {
  const std::string worst = fmt::format("the highest is {:.3f}, for {}", rhat.value, stan_name(rhat.variable->name));
  if (rhat.above == 0) return {fmt::format("R-hat is at most {}; {}.", kLargestRhat, worst)};
  return {fmt::format("R-hat is above {} for {}; {}.", kLargestRhat, counted(rhat.above, "variable"), worst),
          "The chains may not have mixed. Run them for longer, or look for several modes."};
}

Finding check_ess(const Extreme& negated, double least) {
  const std::string worst =
      fmt::format("the lowest is {:.0f}, for {}", -negated.value, stan_name(negated.variable->name));
  if (negated.above == 0) return {fmt::format("the effective sample size is at least {}; {}.", least, worst)};
  return {fmt::format("the effective sample size is below {} for {}; {}.", least, counted(negated.above, "variable"),
                      worst),
          "Use more --draws."};
}

}  // namespace

std::vector<Finding> check_fit(const FitSummary& fit) {
  std::vector<Finding> findings;
  if (fit.unequal_chains) {
    findings.push_back(
        {"the chains differ in length, so they were cut to the shortest with draws.", "Check that the run finished."});
  }
  if (fit.has_trajectories) findings.insert(findings.end(), {check_divergences(fit), check_depth(fit)});
  if (!fit.ebfmi.empty()) findings.push_back(check_energy(fit));
  const Extreme rhat = find_highest(fit, [](const inference::Summary& s) { return s.rhat; }, kLargestRhat);
  if (rhat.variable) findings.push_back(check_rhat(rhat));
  const double least = kLeastEssInAChain * static_cast<double>(fit.chains);
  const auto negated_ess = [](const inference::Summary& s) { return -std::fmin(s.ess_bulk, s.ess_tail); };
  if (const Extreme ess = find_highest(fit, negated_ess, -least); ess.variable)
    findings.push_back(check_ess(ess, least));
  return findings;
}

std::string format_finding(const Finding& finding) {
  if (!finding.is_warning()) return fmt::format("Good: {}\n", finding.text);
  return fmt::format("Warning: {}\n  {}\n", finding.text, finding.advice);
}

}  // namespace stanchion::run
