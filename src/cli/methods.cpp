// The commands that run a method other than sampling, and print its result.
#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "cli/commands.hpp"
#include "run/summary.hpp"

namespace stanchion::cli {
namespace {

constexpr size_t kShownRows = 100;

void print_draws(const std::filesystem::path& path, int threads) {
  fmt::print("\n{}", run::format_report(run::summarize(path, kShownRows + 3, threads), kShownRows));
}

}  // namespace

void optimize(const run::OptimizeOptions& options) {
  run::Console console;
  const run::ChainDraws result(run::optimize(options, console), kShownRows);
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

void laplace(const run::LaplaceOptions& options) {
  run::Console console;
  print_draws(run::laplace(options, console), options.threads);
}

void pathfinder(const run::PathfinderOptions& options) {
  run::Console console;
  print_draws(run::pathfinder(options, console), options.threads);
}

void variational(const run::VariationalOptions& options) {
  run::Console console;
  print_draws(run::variational(options, console), options.threads);
}

void generate(const run::GenerateOptions& options) {
  run::Console console;
  run::generate(options, console);
}

void test_gradient(const run::GradientTestOptions& options) {
  run::Console console;
  const auto [point, differences, agrees] = run::test_gradient(options, console);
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

}  // namespace stanchion::cli
