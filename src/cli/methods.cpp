// The commands that run a method other than sampling, and print its result.
#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "cli/commands.hpp"
#include "ranks/job.hpp"
#include "run/console.hpp"
#include "run/summary.hpp"

namespace stanchion::cli {
namespace {

constexpr size_t kShownRows = 100;

// `print` is given the file with the result.
template <typename Options, typename Method, typename Print>
void run_method(const Options& options, Method method, Print print) {
  ranks::run_job(options.shard, [&](const ranks::Job& job) {
    run::Console console;
    run::ResultFolder folder(options.folder, options, console);
    method(*job.load(options.inputs, options.seed, options.threads, console), options, folder, console);
    print(folder.result(), options.threads);
  });
}

void print_draws(const std::filesystem::path& path, int threads) {
  fmt::print("\n{}", run::format_report(run::summarize(path, kShownRows + 3, threads), kShownRows));
}

void print_mode(const std::filesystem::path& path, int /*threads*/) {
  const run::ChainDraws result(path, kShownRows);
  const auto names = std::span(result.table.names).first(result.table.width);
  size_t width = 0;
  for (const std::string& name : names) width = std::max(width, run::stan_name(name).size());
  fmt::print("\n");
  for (size_t column = 0; column < names.size(); ++column) {
    if (names[column] == "converged__") continue;
    fmt::print("{:<{}}  {: .8g}\n", run::stan_name(names[column]), width, result.at(result.size() - 1, column));
  }
  if (const size_t hidden = result.table.names.size() - names.size(); hidden > 0) {
    fmt::print("... and {} more in the file.\n", hidden);
  }
}

void generate_here(const GenerateOptions& options) {
  run::Console console;
  const std::vector<std::filesystem::path> tables = run::find_tables(options.from);
  run::GeneratedFolder folder(options.folder, options, tables, console);
  const run::LoadedModel model(options.inputs, options.seed, console);
  run::generate(model, run::read_parameter_draws(tables, *model, options.thread_count()), options, folder, console);
}

void compare_gradient(const GradientTestOptions& options, const ranks::Job& job) {
  run::Console console;
  const auto model = job.load(options.inputs, options.seed, options.threads, console);
  const auto [point, differences, agrees] = run::test_gradient(*model, options, console);
  fmt::print("Log density {}\n\n{:>10}{:>16}{:>16}{:>19}{:>12}\n", point.log_density, "coordinate", "value", "gradient",
             "finite difference", "error");
  for (size_t i = 0; i < agrees.size(); ++i) {
    fmt::print("{:>10}{:>16.8g}{:>16.8g}{:>19.8g}{:>12.2g}{}\n", i + 1, point.position[i], point.gradient[i],
               differences[i], point.gradient[i] - differences[i], agrees[i] ? "" : "  differs");
  }
  if (const size_t count = std::count(agrees.begin(), agrees.end(), false); count > 0) {
    throw Error(
        fmt::format("the gradient and its finite difference differ in {}. Look for a jump or a kink in the "
                    "density, or a solver's tolerance, or try another --epsilon",
                    run::counted(count, "coordinate")));
  }
}

}  // namespace

void optimize(const OptimizeOptions& options) {
  const auto search = [](auto&&... arguments) { run::require_progress(run::optimize(arguments...)); };
  run_method(options, search, print_mode);
}

void laplace(const LaplaceOptions& options) { run_method(options, run::laplace, print_draws); }
void pathfinder(const PathfinderOptions& options) { run_method(options, run::pathfinder, print_draws); }
void variational(const VariationalOptions& options) { run_method(options, run::variational, print_draws); }

void generate(const GenerateOptions& options) {
  ranks::run_job(false, [&](const ranks::Job& /*job*/) { generate_here(options); });
}

void test_gradient(const GradientTestOptions& options) {
  ranks::run_job(options.shard, [&](const ranks::Job& job) { compare_gradient(options, job); });
}

}  // namespace stanchion::cli
