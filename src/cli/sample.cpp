#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "ranks/job.hpp"
#include "run/console.hpp"
#include "run/summary.hpp"

namespace stanchion::cli {
namespace {

std::filesystem::path run_chains(SampleOptions options, const ranks::Job& job) {
  const run::Stopwatch stopwatch;
  run::Console console;
  run::ChainFolder folder(options.folder, console);
  if (!options.seed_given) options.seed = folder.recorded_seed().value_or(options.seed);
  try {
    job.sample({options.inputs, options, options.folder}, folder, console);
  } catch (const run::Interrupted&) {
    if (folder.path().empty()) throw;
    throw run::Interrupted(fmt::format(
        "interrupted. The draws so far are in '{0}'. To go on, add --output '{0}' --resume", folder.path().string()));
  }
  const double sampling = console.stage_seconds();
  console.print(
      fmt::format("Done: {:.2f} s to load and compile, {:.2f} s to sample", stopwatch.seconds() - sampling, sampling));
  return folder.path();
}

void summarize(const SampleOptions& options, const std::filesystem::path& folder) {
  // A fit with a column for each observation should not wait for a table that nobody could read.
  constexpr size_t kSummarizedColumns = 2000;
  constexpr size_t kShownRows = 100;
  // Nor should its memory grow with the number of draws. The summary's own work space is worth several columns.
  constexpr size_t kSummarizedValues = size_t{1} << 23;
  constexpr size_t kFewestColumns = 32;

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

}  // namespace

void sample(const SampleOptions& options) {
  const ranks::ChainFit chains{options.inputs, options, options.folder};
  ranks::run_job(options.shard, [&](const ranks::Job& job) { summarize(options, run_chains(options, job)); }, &chains);
}

}  // namespace stanchion::cli
