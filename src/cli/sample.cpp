#include <fmt/core.h>

#include "cli/commands.hpp"
#include "run/summary.hpp"

namespace stanchion::cli {

void sample(const run::SampleOptions& options) {
  // A fit with a column for each observation should not wait for a table that nobody could read.
  constexpr size_t kSummarizedColumns = 2000;
  constexpr size_t kShownRows = 100;

  run::Console console;
  const std::filesystem::path folder = run::sample(options, console);
  if (options.chain.draws == 0) return;
  const run::FitSummary fit = run::summarize(folder, kSummarizedColumns, options.threads);
  fmt::print("\n{}", run::format_report(fit, kShownRows));
}

}  // namespace stanchion::cli
