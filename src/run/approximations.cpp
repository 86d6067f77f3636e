// Laplace, Pathfinder and ADVI, from options to a file of draws.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "inference/pathfinder.hpp"
#include "inference/psis.hpp"
#include "run/csv_header.hpp"
#include "run/mode.hpp"
#include "run/output_folder.hpp"

namespace stanchion::run {
namespace {

using inference::Density;
using inference::Gaussian;
using inference::Point;

constexpr size_t kFewestDrawsToJudge = 100;

struct Drawn {
  Random random;  // Makes the draw again, which takes far less memory than keeping it.
  double log_kernel;
  double log_density = 0;
};

std::vector<Drawn> draw_from(const Gaussian& gaussian, const Density& density, size_t count, Random& random) {
  std::vector<Drawn> draws;
  const auto next = [&](size_t /*k*/) {
    const Random before = random;
    auto [position, log_kernel] = gaussian.draw(random);
    draws.push_back({before, log_kernel});
    return position;
  };
  inference::evaluate_each(density, count, next,
                           [&](size_t k, const Point& point) { draws[k].log_density = point.log_density; });
  return draws;
}

inference::Vector position_of(const Gaussian& gaussian, Drawn drawn) { return gaussian.draw(drawn.random).position; }

void append_log_ratios(const Gaussian& gaussian, const std::vector<Drawn>& draws, std::vector<double>& log_ratios) {
  for (const Drawn& drawn : draws) {
    const double ratio = drawn.log_density - drawn.log_kernel - gaussian.log_density_at_mean();
    log_ratios.push_back(std::isfinite(ratio) ? ratio : -std::numeric_limits<double>::infinity());
  }
}

// Tells the user how close the approximation is (Yao, Vehtari, Simpson and Gelman, arXiv:1802.02538).
std::vector<double> weigh(std::vector<double> log_ratios, Console& console) {
  const size_t count = log_ratios.size();
  const auto [lowest, highest] = std::ranges::minmax(log_ratios);
  if (std::isinf(highest)) throw Error("the program rejects every draw from the approximation");
  auto [log_weights, pareto_k] = inference::smooth_weights(std::move(log_ratios));
  if (count < kFewestDrawsToJudge) return log_weights;
  if (highest - lowest < 1e-3) {
    console.message("The approximation matches the posterior at every draw.");
  } else if (const double limit = inference::largest_good_pareto_k(count); pareto_k <= limit) {
    console.message(
        fmt::format("Pareto k is {:.2f}, which is good, though it cannot see regions that no draw reached.", pareto_k));
  } else {
    console.message(
        fmt::format("Warning: Pareto k is {:.2f}, above {:.2f}, so the approximation is poor.\n"
                    "  Use it as initial values for `stanchion sample`, and not as the posterior.",
                    pareto_k, limit));
  }
  return log_weights;
}

std::vector<Drawn> draw_and_judge(const Gaussian& gaussian, const Density& density, size_t count,
                                  const Target& target) {
  Random random = method_stream(target.options.seed, 2);
  std::vector<Drawn> draws = draw_from(gaussian, density, count, random);
  std::vector<double> log_ratios;
  append_log_ratios(gaussian, draws, log_ratios);
  weigh(std::move(log_ratios), target.console);
  return draws;
}

struct Path {
  std::optional<inference::PathResult> result;
  std::vector<Drawn> draws;
};

std::vector<Path> follow_paths(const PathfinderOptions& options, const Target& target) {
  std::vector<Path> paths(options.paths);
  std::vector<Density> densities(target.gradient->batched ? 1 : thread_count(options));
  run_tasks(paths.size(), static_cast<int>(densities.size()), [&](size_t index, int worker) {
    Density& density = densities[worker];
    if (!density) density = target.density();
    Path& path = paths[index];
    Random random = method_stream(options.seed, index + 1);
    path.result = inference::follow_path(density, target.initial_point(density, index, random), options.optimizer,
                                         options.elbo_draws, random);
    if (path.result) path.draws = draw_from(path.result->gaussian, density, options.path_draws, random);
  });
  for (size_t index = 0; index < paths.size(); ++index) {
    const auto& result = paths[index].result;
    target.console.message(result ? fmt::format("Path {}: the best ELBO is {:.2f}, at iteration {} of {}", index + 1,
                                                result->elbo, result->iteration, result->iterations)
                                  : fmt::format("Path {} found no approximation.", index + 1));
  }
  return paths;
}

std::vector<std::string> settings(const PathfinderOptions& options) {
  std::vector<std::string> lines = {"method = pathfinder", "  pathfinder"};
  append_tolerances(options.optimizer, 4, lines);
  lines.insert(lines.end(), {
                                fmt::format("    num_psis_draws = {}", options.draws),
                                fmt::format("    num_paths = {}", options.paths),
                                "    save_single_paths = false",
                                fmt::format("    psis_resample = {}", options.resample),
                                "    calculate_lp = true",
                                fmt::format("    max_lbfgs_iters = {}", options.optimizer.iterations),
                                fmt::format("    num_draws = {}", options.path_draws),
                                fmt::format("    num_elbo_draws = {}", options.elbo_draws),
                            });
  return lines;
}

std::vector<std::string> settings(const VariationalOptions& options) {
  const inference::AdviOptions& advi = options.advi;
  const std::string algorithm = advi.full_rank ? "fullrank" : "meanfield";
  return {
      "method = variational",
      "  variational",
      "    algorithm = " + algorithm,
      "      " + algorithm,
      fmt::format("    iter = {}", advi.iterations),
      fmt::format("    grad_samples = {}", advi.gradient_draws),
      fmt::format("    elbo_samples = {}", advi.elbo_draws),
      fmt::format("    eta = {}", advi.eta > 0 ? advi.eta : 1),
      "    adapt",
      fmt::format("      engaged = {}", advi.eta == 0),
      fmt::format("      iter = {}", advi.adapt_iterations),
      fmt::format("    tol_rel_obj = {}", advi.tol_rel_obj),
      fmt::format("    eval_elbo = {}", advi.elbo_interval),
      fmt::format("    output_samples = {}", options.draws),
  };
}

}  // namespace

std::filesystem::path laplace(const LaplaceOptions& options, Console& console) {
  constexpr const char* kName = "laplace.csv";
  constexpr const char* kModeName = "laplace_mode.csv";
  check_result_file(options, kName);
  MethodOptions start = options;
  if (options.mode.empty()) {
    check_result_file(options, kModeName);
  } else {
    start.init_file = options.mode;
    start.init_radius = 0;
  }
  const double batches = 200.0 + options.draws / double{kPointsInABatch};
  const Target target(start, {{.jacobian = options.jacobian}, kPointsInABatch, batches}, console);
  const Density density = target.density();
  std::optional<ModeSearch> search;
  if (options.mode.empty()) search.emplace(target, density, options.optimizer, false);
  Random random = method_stream(options.seed, 1);
  const Point mode = search ? search->optimum.point : target.initial_point(density, 0, random);

  const auto factor = inference::PrecisionFactor::of(inference::curvature(density, mode.position));
  if (!factor) {
    throw Error(
        "the log density does not curve down in every direction at the mode, so there is no Laplace approximation. "
        "Check that the mode exists and that every parameter is identified");
  }
  const double distance = std::sqrt(inference::dot(mode.gradient, factor->solve(mode.gradient)));
  if (distance > 0.5) {
    console.message(
        fmt::format("Warning: the centre is about {:.2g} standard deviations from the mode.\n"
                    "  Check that the optimiser converged, with the same choice of Jacobian.",
                    distance));
  }
  const Gaussian gaussian = factor->gaussian(mode.position);
  const std::vector<Drawn> draws = draw_and_judge(gaussian, density, options.draws, target);

  const std::filesystem::path folder = create_output_folder(options.output, options.inputs);
  if (search) search->write(folder / kModeName, options.jacobian);
  ResultFile file(target, folder / kName,
                  {"method = laplace", "  laplace",
                   "    mode = " + as_header_text(search ? (folder / kModeName).string() : options.mode),
                   fmt::format("    jacobian = {}", options.jacobian), fmt::format("    draws = {}", options.draws),
                   "    calculate_lp = true"},
                  {"log_p__", "log_q__"});
  for (const Drawn& drawn : draws) file.write({drawn.log_density, drawn.log_kernel}, position_of(gaussian, drawn));
  file.close();
  return folder / kName;
}

std::filesystem::path pathfinder(const PathfinderOptions& options, Console& console) {
  constexpr const char* kName = "pathfinder.csv";
  check_result_file(options, kName);
  const double batches = options.paths * (200.0 + options.path_draws / double{kPointsInABatch});
  const Target target(options, {{.constants = true}, kPointsInABatch, batches, options.paths}, console);
  const std::vector<Path> paths = follow_paths(options, target);
  std::vector<size_t> found;
  std::vector<double> log_ratios;
  for (size_t index = 0; index < paths.size(); ++index) {
    if (!paths[index].result) continue;
    found.push_back(index);
    append_log_ratios(paths[index].result->gaussian, paths[index].draws, log_ratios);
  }
  if (found.empty()) throw Error("no path found an approximation. Try an --init that is further from the mode");

  std::vector<size_t> chosen(log_ratios.size());
  std::iota(chosen.begin(), chosen.end(), 0);
  const std::vector<double> log_weights = weigh(std::move(log_ratios), console);
  if (options.resample) {
    Random random = method_stream(options.seed, paths.size() + 1);
    chosen = inference::resample(log_weights, options.draws, random);
  }
  std::filesystem::path result = create_output_folder(options.output, options.inputs) / kName;
  ResultFile file(target, result, settings(options), {"lp_approx__", "lp__", "path__"});
  for (const size_t index : chosen) {
    const size_t path = found[index / options.path_draws];
    const Gaussian& gaussian = paths[path].result->gaussian;
    const Drawn& drawn = paths[path].draws[index % options.path_draws];
    file.write({drawn.log_kernel + gaussian.log_density_at_mean(), drawn.log_density, static_cast<double>(path + 1)},
               position_of(gaussian, drawn));
  }
  file.close();
  return result;
}

std::filesystem::path variational(const VariationalOptions& options, Console& console) {
  constexpr const char* kName = "variational.csv";
  check_result_file(options, kName);
  const Target target(options, {{.constants = true}, kPointsInABatch, 2000}, console);
  const Density density = target.density();
  Random random = method_stream(options.seed, 1);
  const inference::AdviResult fit =
      inference::fit_advi(density, target.initial_point(density, 0, random).position, options.advi, random);
  console.message(
      fmt::format("After {} iterations with eta = {}, the ELBO is {:.2f}.", fit.iterations, fit.eta, fit.elbo));
  if (!fit.converged) console.message("Warning: it had not settled. Allow more --iterations or --gradient-draws.");
  const std::vector<Drawn> draws = draw_and_judge(fit.gaussian, density, options.draws, target);

  std::filesystem::path result = create_output_folder(options.output, options.inputs) / kName;
  ResultFile file(target, result, settings(options), {"lp__", "log_p__", "log_g__"});
  if (options.advi.eta == 0) {
    file.comment("Stepsize adaptation complete.");
    file.comment(fmt::format("eta = {}", fit.eta));
  }
  file.write({0, 0, 0}, fit.gaussian.mean);
  for (const Drawn& drawn : draws)
    file.write({0, drawn.log_density, drawn.log_kernel}, position_of(fit.gaussian, drawn));
  file.close();
  return result;
}

}  // namespace stanchion::run
