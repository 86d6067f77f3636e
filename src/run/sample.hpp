// Markov chains, from a model to an output.
#pragma once

#include <array>
#include <vector>

#include "inference/chain.hpp"
#include "run/options.hpp"
#include "run/output.hpp"

namespace stanchion::run {

// In the order of AdaptationOptions::Method and ::Shape.
inline constexpr std::array kAdaptationNames = {"fisher", "stan", "none"};
inline constexpr std::array kMetricNames = {"auto", "unit", "diag", "dense"};

struct SampleOptions : RunOptions {
  inference::ChainOptions chain;
  int chains = 4;
  // The ids of those chains that this process runs, in rising order; empty for all. Lists with an entry for each chain
  // still cover them all.
  std::vector<int> only;
  int thin = 1;
  bool save_warmup = false;
  bool save_diagnostics = false;  // Each chain also fills a table of kind kDiagnostics.
  bool fixed_parameters = false;  // Each chain stays at its initial point. Implied if the program has no parameters.
  // None, one for all chains, or one for each: inv_metric, and perhaps stepsize. chain.adaptation.metric also serves.
  std::vector<Values> metrics;
};

// Throws Error, or Interrupted. The tables then have the rows so far.
void sample(const LoadedModel& model, const SampleOptions& options, Output& output, Observer& observer);

}  // namespace stanchion::run
