#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "run/console.hpp"
#include "run/summary.hpp"

namespace stanchion::cli {
namespace {

std::filesystem::path run_chains(SampleOptions options) {
  const run::Stopwatch stopwatch;
  run::Console console;
  run::ChainFolder folder(options.folder, console);
  if (!options.seed_given) options.seed = folder.recorded_seed().value_or(options.seed);
  try {
    run::sample(run::LoadedModel(options.inputs, options.seed, console), options, folder, console);
  } catch (const run::Interrupted&) {
    throw run::Interrupted(fmt::format(
        "interrupted. The draws so far are in '{0}'. To go on, add --output '{0}' --resume", folder.path().string()));
  }
  const double sampling = console.stage_seconds();
  console.print(
      fmt::format("Done: {:.2f} s to load and compile, {:.2f} s to sample", stopwatch.seconds() - sampling, sampling));
  return folder.path();
}

}  // namespace

void sample(const SampleOptions& options) {
  // A fit with a column for each observation should not wait for a table that nobody could read.
  constexpr size_t kSummarizedColumns = 2000;
  constexpr size_t kShownRows = 100;
  // Nor should its memory grow with the number of draws. The summary's own work space is worth several columns.
  constexpr size_t kSummarizedValues = size_t{1} << 23;
  constexpr size_t kFewestColumns = 32;

  const std::filesystem::path folder = run_chains(options);
  if (options.chain.draws == 0) return;
  const size_t iterations = size_t{0} + options.chain.draws + (options.save_warmup ? options.chain.warmup : 0);
  const size_t columns = kSummarizedValues / (options.chains * ((iterations - 1) / options.thin + 1));
  if (columns < kFewestColumns) {
    fmt::print("\nThe draws are too many to check here. Run `stanchion summary` on '{}'.\n", folder.string());
    return;
  }
  const run::FitSummary fit = run::summarize(folder, std::min(columns, kSummarizedColumns), options.threads);
  fmt::print("\n{}", run::format_report(fit, kShownRows));
}

}  // namespace stanchion::cli
