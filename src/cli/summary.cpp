#include "run/summary.hpp"

#include <fmt/core.h>

#include "cli/commands.hpp"

namespace stanchion::cli {

void summary(const SummaryOptions& options) {
  const run::FitSummary fit = run::summarize(options.folder, run::kAllColumns, 0);
  fmt::print("{}", options.csv ? run::format_csv(fit) : run::format_report(fit, run::kAllColumns));
}

}  // namespace stanchion::cli
