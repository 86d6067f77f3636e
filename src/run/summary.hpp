// What a folder of chains says about the posterior, and whether to believe it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "inference/diagnostics.hpp"
#include "run/draws.hpp"

namespace stanchion::run {

inline constexpr double kLargestRhat = 1.01;

struct FitSummary {
  struct Variable {
    std::string name;  // As in the CSV.
    size_t column = 0;
    inference::Summary summary;
  };

  std::vector<Variable> variables;
  size_t unread_variables = 0;
  size_t chains = 0;  // Those with draws.
  size_t draws = 0;   // In each chain: longer ones are cut to the shortest.
  bool unequal_chains = false;
  bool is_approximation = false;  // Then there is no effective sample size or R-hat.
  bool has_trajectories = false;
  size_t divergences = 0;
  size_t at_max_depth = 0;
  int max_depth = 0;
  std::vector<double> ebfmi;  // For each chain whose energy varies.
};

// The outcome of one check.
struct Finding {
  std::string text;
  std::string advice;  // Empty if all is well.

  bool is_warning() const { return !advice.empty(); }
};

// Covers the first `max_columns` columns. `threads` may be 0 for one on each core.
FitSummary summarize(const std::filesystem::path& folder, size_t max_columns, int threads);
FitSummary summarize(const Draws& draws, int threads);

std::vector<Finding> check_fit(const FitSummary& fit);
std::string format_finding(const Finding& finding);

// The CSV's "a.1.2:3.4" is Stan's "a[1,2].3[4]".
std::string stan_name(std::string_view column);
std::string counted(size_t count, std::string_view noun);
std::string describe_size(const FitSummary& fit);
// The headings, then a row for each variable.
std::vector<std::vector<std::string>> table_cells(std::span<const FitSummary::Variable> variables);

// A table of the first `max_rows` variables, then warnings about all of them.
std::string format_report(const FitSummary& fit, size_t max_rows);
std::string format_csv(const FitSummary& fit);

}  // namespace stanchion::run
