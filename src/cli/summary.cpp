#include "run/summary.hpp"

#include <fmt/core.h>

#include <limits>

#include "cli/commands.hpp"

namespace stanchion::cli {

void summary(const SummaryOptions& options) {
  constexpr size_t kAll = std::numeric_limits<size_t>::max();
  const run::FitSummary fit = run::summarize(options.folder, kAll, 0);
  fmt::print("{}", options.csv ? run::format_csv(fit) : run::format_report(fit, kAll));
}

}  // namespace stanchion::cli
