// What a folder of chains says about the posterior, and whether to believe it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "inference/diagnostics.hpp"

namespace stanchion::run {

struct FitSummary {
  struct Variable {
    std::string name;  // As in the CSV.
    inference::Summary summary;
  };

  std::vector<Variable> variables;
  size_t unread_variables = 0;
  size_t chains = 0;  // Those with draws.
  size_t draws = 0;   // In each chain: longer ones are cut to the shortest.
  bool unequal_chains = false;
  bool has_trajectories = false;
  size_t divergences = 0;
  size_t at_max_depth = 0;
  int max_depth = 0;
};

// Covers the first `max_columns` columns. `threads` may be 0 for one on each core.
FitSummary summarize(const std::filesystem::path& folder, size_t max_columns, int threads);

// A table of the first `max_rows` variables, then warnings about all of them.
std::string format_report(const FitSummary& fit, size_t max_rows);
std::string format_csv(const FitSummary& fit);

}  // namespace stanchion::run
