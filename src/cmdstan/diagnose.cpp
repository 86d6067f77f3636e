// bin/diagnose: the checks of Markov chains, with CmdStan's thresholds, and in its words where scripts search for them.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/system.hpp"
#include "cmdstan/chains.hpp"
#include "run/summary.hpp"

namespace stanchion::cmdstan {
namespace {

constexpr double kLeastEbfmi = 0.3;
constexpr double kLeastEffectiveShare = 0.001;

class Report {
 public:
  explicit Report(const run::FitSummary& fit) : fit_(fit) {}

  void check_trajectories() {
    fmt::print("Checking sampler transitions treedepth.\n");
    judge(
        fit_.at_max_depth > 0, "Treedepth satisfactory for all transitions.",
        fmt::format("{0} hit the maximum treedepth limit of {1}, or 2^{1} leapfrog steps.\n"
                    "Trajectories that are prematurely terminated due to this limit will result in slow exploration.\n"
                    "For optimal performance, increase this limit.",
                    share(fit_.at_max_depth), fit_.max_depth));
    fmt::print("Checking sampler transitions for divergences.\n");
    judge(fit_.divergences > 0, "No divergent transitions found.",
          share(fit_.divergences) +
              " ended with a divergence.\nThe estimates may be biased. Move adapt delta closer to 1, or reparameterize "
              "the model.");
  }

  void check_energy() {
    const double lowest = std::ranges::min(fit_.ebfmi);
    fmt::print("Checking E-BFMI - sampler transitions HMC potential energy.\n");
    judge(lowest < kLeastEbfmi, "E-BFMI satisfactory.",
          fmt::format("The E-BFMI, {:.2f}, is below the nominal threshold of {:.2f}.\n"
                      "The chains may miss the posterior's tails. Reparameterize the model if you can.",
                      lowest, kLeastEbfmi));
  }

  void check_mixing() {
    std::vector<std::string> slow, unmixed;
    for (const run::FitSummary::Variable& variable : fit_.variables) {
      if (variable.name.ends_with("__")) continue;
      const double least = kLeastEffectiveShare * static_cast<double>(fit_.chains * fit_.draws);
      const inference::Summary& summary = variable.summary;
      if (summary.ess_bulk < least || summary.ess_tail < least) slow.push_back(run::stan_name(variable.name));
      if (summary.rhat > run::kLargestRhat) unmixed.push_back(run::stan_name(variable.name));
    }
    judge(!slow.empty(), "Rank-normalized split effective sample size satisfactory for all parameters.",
          fmt::format("The following parameters had fewer than {} effective draws per transition:\n  {}\n"
                      "Even that estimate may be too high.",
                      kLeastEffectiveShare, fmt::join(slow, ", ")));
    judge(!unmixed.empty(), "Rank-normalized split R-hat values satisfactory for all parameters.",
          fmt::format("The following parameters had rank-normalized split R-hat greater than {}:\n  {}\n"
                      "The chains disagree. Run them for longer, add prior information, or reparameterize the model.",
                      run::kLargestRhat, fmt::join(unmixed, ", ")));
  }

  void conclude() const { fmt::print("Processing complete{}.\n", all_well_ ? ", no problems detected" : ""); }

 private:
  std::string share(size_t count) const {
    const size_t all = fit_.chains * fit_.draws;
    return fmt::format("{} of {} ({:.2f}%) transitions", count, all,
                       100.0 * static_cast<double>(count) / static_cast<double>(all));
  }

  void judge(bool failed, std::string_view good, std::string_view bad) {
    fmt::print("{}\n\n", failed ? bad : good);
    all_well_ = all_well_ && !failed;
  }

  const run::FitSummary& fit_;
  bool all_well_ = true;
};

}  // namespace

run::Draws read_chains(Words paths) {
  if (paths.empty()) throw Error("name the CSV file of each chain");
  std::vector<run::ChainDraws> chains(paths.size());
  run_tasks(paths.size(), core_count(), [&](size_t k, int /*worker*/) { chains[k] = {paths[k], run::kAllColumns}; });
  for (size_t k = 1; k < chains.size(); ++k) {
    if (chains[k].table.names == chains[0].table.names) continue;
    throw Error(fmt::format("'{}' and '{}' have different columns", paths[0], paths[k]));
  }
  return run::Draws(std::move(chains), paths[0]);
}

int diagnose(Words words) {
  if (words.empty() || words[0] == "--help") {
    fmt::print("Usage: diagnose CHAIN.csv...\n");
    return 0;
  }
  const run::FitSummary fit = run::summarize(read_chains(words), core_count());
  Report report(fit);
  if (fit.has_trajectories) report.check_trajectories();
  if (!fit.ebfmi.empty()) report.check_energy();
  report.check_mixing();
  report.conclude();
  return 0;
}

}  // namespace stanchion::cmdstan
