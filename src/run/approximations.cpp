// Laplace, Pathfinder and ADVI, from a model to a table of draws.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/memory.hpp"
#include "base/parallel.hpp"
#include "inference/pathfinder.hpp"
#include "inference/psis.hpp"
#include "run/mode.hpp"
#include "run/validate.hpp"

namespace stanchion::run {
namespace {

using inference::Density;
using inference::Gaussian;
using inference::Point;
using Kind = TableInfo::Kind;

constexpr size_t kFewestDrawsToJudge = 100;

struct Drawn {
  Random random;  // Makes the draw again, which takes far less memory than keeping it.
  double log_kernel;
  double log_density = std::numeric_limits<double>::quiet_NaN();
};

// Without a density, theirs are left NaN.
std::vector<Drawn> draw_from(const Gaussian& gaussian, const Density* density, size_t count, Random& random) {
  std::vector<Drawn> draws;
  const auto next = [&](size_t /*k*/) {
    const Random before = random;
    auto [position, log_kernel] = gaussian.draw(random);
    draws.push_back({before, log_kernel});
    return position;
  };
  if (density) {
    inference::evaluate_each(*density, count, next,
                             [&](size_t k, const Point& point) { draws[k].log_density = point.log_density; });
  } else {
    for (size_t k = 0; k < count; ++k) next(k);
  }
  return draws;
}

inference::Vector position_of(const Gaussian& gaussian, Drawn drawn) { return gaussian.draw(drawn.random).position; }

// The approximation's draws stand for typical points. Throws model::PrecisionRefused.
void check_precision(const Target& target, const Gaussian& gaussian, Target::Probe& probe) {
  if (!target.mixed()) return;
  Random random = method_stream(target.options.seed, target.options.first_id + 1);
  std::vector<std::vector<double>> points(model::MixedGradient::kPointsInACheck);
  for (std::vector<double>& point : points) point = gaussian.draw(random).position;
  target.observer.message(Topic::kResult,
                          target.mixed()->check(std::move(points), probe.evaluator(), "draws from the approximation"));
}

void append_log_ratios(const Gaussian& gaussian, const std::vector<Drawn>& draws, std::vector<double>& log_ratios) {
  for (const Drawn& drawn : draws) {
    const double ratio = drawn.log_density - drawn.log_kernel - gaussian.log_density_at_mean();
    log_ratios.push_back(std::isfinite(ratio) ? ratio : -std::numeric_limits<double>::infinity());
  }
}

// Tells the user how close the approximation is (Yao, Vehtari, Simpson and Gelman, arXiv:1802.02538).
std::vector<double> weigh(std::vector<double> log_ratios, Observer& observer, Approximation& result) {
  const size_t count = log_ratios.size();
  const auto [lowest, highest] = std::ranges::minmax(log_ratios);
  if (std::isinf(highest)) throw Error("the program rejects every draw from the approximation");
  auto [log_weights, pareto_k] = inference::smooth_weights(std::move(log_ratios));
  if (count < kFewestDrawsToJudge) return log_weights;
  if (highest - lowest < 1e-3) {
    observer.message(Topic::kResult, "The approximation matches the posterior at every draw.");
    return log_weights;
  }
  result.pareto_k = pareto_k;
  if (const double limit = inference::largest_good_pareto_k(count); pareto_k <= limit) {
    observer.message(
        Topic::kResult,
        fmt::format("Pareto k is {:.2f}, which is good, though it cannot see regions that no draw reached.", pareto_k));
  } else {
    observer.message(Topic::kWarning,
                     fmt::format("Warning: Pareto k is {:.2f}, above {:.2f}, so the approximation is poor.\n"
                                 "  Use it as initial values for sampling, and not as the posterior.",
                                 pareto_k, limit));
  }
  return log_weights;
}

// Calls write(k) for each row, as a stage that can be cancelled.
void write_draws(const Target& target, int id, size_t count, const std::function<void(size_t)>& write) {
  const StageScope stage(target.observer, {Stage::Kind::kDrawing, {id}, static_cast<int64_t>(count)});
  for (size_t k = 0; k < count; ++k) {
    if (target.observer.cancelled()) throw Interrupted();
    write(k);
    target.observer.advance(id, static_cast<int64_t>(k) + 1, 0);
  }
}

// The statistics are some zeros, the log density and the kernel. Rows are written as they are drawn, so that a
// cancelled run keeps them.
void write_and_judge(Target& target, Output& output, const TableInfo& info, const Gaussian& gaussian,
                     const Density* density, size_t count, Approximation& result) {
  Random random = method_stream(target.options.seed, info.id + 1);
  std::vector<Drawn> batch;
  std::vector<double> log_ratios;
  target.write(output, info, [&](RowWriter& rows) {
    if (info.kind == Kind::kVariational) rows.write(std::array{0.0, 0.0, 0.0}, gaussian.mean);
    write_draws(target, info.id, count, [&](size_t k) {
      if (k % kPointsInABatch == 0) {
        batch = draw_from(gaussian, density, std::min<size_t>(kPointsInABatch, count - k), random);
        append_log_ratios(gaussian, batch, log_ratios);
      }
      const Drawn& drawn = batch[k % kPointsInABatch];
      const std::array statistics = {0.0, drawn.log_density, drawn.log_kernel};
      rows.write(std::span(statistics).last(info.statistics), position_of(gaussian, drawn));
    });
    return Ending{target.stopwatch.seconds()};
  });
  target.report_rejections();
  if (density && count > 0) weigh(std::move(log_ratios), target.observer, result);
}

Gaussian gaussian_at(const Point& mode, const Target& target, Target::Probe& probe) {
  const int id = target.options.first_id;
  const StageScope stage(target.observer, {Stage::Kind::kCurvature, {id}, 2 * std::ssize(mode.position)});
  // Differences of gradients would magnify float32's errors.
  std::optional<Target::Probe> exact;
  if (target.mixed()) exact.emplace(target, target.mixed()->exact_evaluator());
  int64_t done = 0;
  const Density counting = [&](std::span<Point> points) {
    (exact ? *exact : probe).density(points);
    target.observer.advance(id, done += std::ssize(points), 0);
  };
  const std::vector<inference::Vector> curvature = inference::curvature(counting, mode.position);
  target.observer.curvature(mode, curvature);
  const auto factor = inference::PrecisionFactor::of(curvature);
  if (!factor) {
    throw Error(
        "the log density does not curve down in every direction at the mode, so there is no Laplace approximation. "
        "Check that the mode exists and that every parameter is identified");
  }
  const double distance = std::sqrt(inference::dot(mode.gradient, factor->solve(mode.gradient)));
  if (distance > 0.5) {
    target.observer.message(Topic::kWarning,
                            fmt::format("Warning: the centre is about {:.2g} standard deviations from the mode.\n"
                                        "  Check that the optimiser converged, with the same choice of Jacobian.",
                                        distance));
  }
  return factor->gaussian(mode.position);
}

struct Path {
  int id = 0;
  std::optional<inference::PathResult> result;
  std::vector<Drawn> draws;
  double seconds = 0;
};

void follow(Path& path, const PathfinderOptions& options, Target::Probe& probe, Observer& observer) {
  const Stopwatch stopwatch;
  Random random = method_stream(options.seed, path.id);
  Point start;
  try {
    start = probe.initial_point(path.id, random);
  } catch (const Error& error) {
    if (!options.skip_failed_starts || observer.cancelled()) throw;
    return observer.message(Topic::kWarning, error.what());
  }
  int iteration = 0;
  observer.optimizer_iteration({path.id, 0, start, start, probe.evaluations});
  const auto visit = [&](const Point& from, const Point& to, double elbo) {
    observer.optimizer_iteration({path.id, ++iteration, from, to, probe.evaluations, elbo});
    observer.advance(path.id, iteration, 0);
  };
  path.result = inference::follow_path(probe.density, start, options.optimizer, options.elbo_draws, random, visit);
  if (path.result) {
    const int evaluated =
        options.calculate_lp ? options.path_draws : std::min(options.evaluated_draws, options.path_draws);
    path.draws = draw_from(path.result->gaussian, &probe.density, evaluated, random);
    std::ranges::move(draw_from(path.result->gaussian, nullptr, options.path_draws - evaluated, random),
                      std::back_inserter(path.draws));
  }
  observer.advance(path.id, options.optimizer.iterations, 0);
  path.seconds = stopwatch.seconds();
}

// Those that find an approximation.
std::vector<Path> follow_paths(const PathfinderOptions& options, const Target& target) {
  std::vector<Path> paths(options.paths);
  Stage stage{Stage::Kind::kPaths, std::vector<int>(paths.size()), options.optimizer.iterations};
  std::iota(stage.ids.begin(), stage.ids.end(), options.first_id);
  {
    const StageScope scope(target.observer, stage);
    std::vector<std::optional<Target::Probe>> probes(
        target.gradient->batched ? 1 : std::min(options.thread_count(), options.paths));
    run_tasks(paths.size(), static_cast<int>(probes.size()), [&](size_t index, int worker) {
      if (!probes[worker]) probes[worker].emplace(target);
      paths[index].id = stage.ids[index];
      follow(paths[index], options, *probes[worker], target.observer);
    });
    const auto elbo = [](const Path& path) { return path.result ? std::optional(path.result->elbo) : std::nullopt; };
    const Path& best = *std::ranges::max_element(paths, {}, elbo);
    if (target.mixed() && best.result) check_precision(target, best.result->gaussian, *probes[0]);
  }
  for (const Path& path : paths) {
    if (const auto& result = path.result) {
      target.observer.message(
          Topic::kResult, fmt::format("Path {}: the best ELBO is {:.2f}, at iteration {} of {}", path.id, result->elbo,
                                      result->iteration, result->iterations));
    } else {
      target.observer.message(Topic::kWarning, fmt::format("Path {} found no approximation.", path.id));
    }
  }
  std::erase_if(paths, [](const Path& path) { return !path.result; });
  if (paths.empty()) throw Error("no path found an approximation. Try initial values that are further from the mode");
  return paths;
}

void write_draw(const Path& path, size_t index, RowWriter& rows) {
  const Gaussian& gaussian = path.result->gaussian;
  const Drawn& drawn = path.draws[index];
  rows.write(
      std::array{drawn.log_kernel + gaussian.log_density_at_mean(), drawn.log_density, static_cast<double>(path.id)},
      position_of(gaussian, drawn));
}

inference::AdviResult fit(const VariationalOptions& options, Target::Probe& probe, Observer& observer) {
  const inference::AdviOptions& advi = options.advi;
  const int id = options.first_id;
  Random random = method_stream(options.seed, id);
  const Point start = probe.initial_point(id, random);
  const Stage tuning{Stage::Kind::kTuning, {id}, advi.adapt_iterations * std::ssize(inference::kTrialEtas)};
  const Stage fitting{Stage::Kind::kFitting, {id}, advi.iterations};
  std::optional<StageScope> stage(std::in_place, observer, advi.eta == 0 ? tuning : fitting);
  return inference::fit_advi(probe.density, start.position, advi, random, [&](const inference::AdviIteration& step) {
    if (advi.eta == 0 && !step.tuning && step.iteration == 1) stage.emplace(observer, fitting);
    observer.advi_iteration(step);
    observer.advance(id, step.iteration, 0);
  });
}

}  // namespace

Approximation laplace(const LoadedModel& model, const LaplaceOptions& options, Output& output, Observer& observer) {
  validate(options);
  MethodOptions start = options;
  if (options.mode) {
    start.initial_values = {*options.mode};
    start.init_radius = 0;
  }
  const double batches = kGradientsInASearch + options.draws / double{kPointsInABatch};
  Target target(model, start, {{.jacobian = options.jacobian}, kPointsInABatch, batches, 1, 1.0 * options.draws, true},
                observer);
  Target::Probe probe(target);
  Random random = method_stream(options.seed, options.first_id);
  const inference::Optimum mode = options.mode ? inference::Optimum{probe.initial_point(options.first_id, random)}
                                               : find_mode(target, probe, options.optimizer, false, output);
  require_progress(mode);
  const Gaussian gaussian = gaussian_at(mode.point, target, probe);
  check_precision(target, gaussian, probe);
  Approximation result;
  write_and_judge(target, output, target.table(Kind::kLaplace, options.first_id, {"log_p__", "log_q__"}, options.draws),
                  gaussian, options.calculate_lp ? &probe.density : nullptr, options.draws, result);
  return result;
}

Approximation pathfinder(const LoadedModel& model, const PathfinderOptions& options, Output& output,
                         Observer& observer) {
  validate(options);
  require_memory(1.0 * options.paths * options.path_draws * sizeof(Drawn), "the draws of all the paths");
  const double batches = options.paths * (kGradientsInASearch + options.path_draws / double{kPointsInABatch});
  Target target(model, options, {{.constants = true}, kPointsInABatch, batches, options.paths, 1.0 * options.draws},
                observer);
  const std::vector<Path> paths = follow_paths(options, target);
  const double path_seconds = target.stopwatch.seconds();

  Approximation result;
  std::vector<size_t> chosen(paths.size() * options.path_draws);
  std::iota(chosen.begin(), chosen.end(), 0);
  if (options.calculate_lp) {
    std::vector<double> log_ratios;
    for (const Path& path : paths) append_log_ratios(path.result->gaussian, path.draws, log_ratios);
    const std::vector<double> log_weights = weigh(std::move(log_ratios), observer, result);
    Random random = method_stream(options.seed, options.first_id + options.paths);
    if (options.resample) chosen = inference::resample(log_weights, options.draws, random);
  }

  const std::vector<std::string> statistics = {"lp_approx__", "lp__", "path__"};
  for (const Path& path : options.save_paths ? std::span(paths) : std::span<const Path>()) {
    target.write(output, target.table(Kind::kPath, path.id, statistics, options.path_draws), [&](RowWriter& rows) {
      write_draws(target, path.id, path.draws.size(), [&](size_t k) { write_draw(path, k, rows); });
      return Ending{path.seconds, path.seconds};
    });
  }
  const TableInfo info = target.table(Kind::kPathfinder, options.first_id, statistics, std::ssize(chosen));
  target.write(output, info, [&](RowWriter& rows) {
    write_draws(target, info.id, chosen.size(), [&](size_t k) {
      write_draw(paths[chosen[k] / options.path_draws], chosen[k] % options.path_draws, rows);
    });
    return Ending{target.stopwatch.seconds(), path_seconds};
  });
  target.report_rejections();
  return result;
}

Approximation variational(const LoadedModel& model, const VariationalOptions& options, Output& output,
                          Observer& observer) {
  validate(options);
  Target target(model, options,
                {{.constants = true}, kPointsInABatch, 2000, 1, options.draws + 1.0, options.advi.full_rank}, observer);
  Target::Probe probe(target);
  const auto [gaussian, eta, elbo, iterations, converged] = fit(options, probe, observer);
  check_precision(target, gaussian, probe);
  observer.message(Topic::kResult,
                   fmt::format("After {} iterations with eta = {}, the ELBO is {:.2f}.", iterations, eta, elbo));
  if (!converged) {
    observer.message(Topic::kWarning,
                     "Warning: it had not settled. Allow more iterations, or more draws for each gradient.");
  }
  TableInfo info =
      target.table(Kind::kVariational, options.first_id, {"lp__", "log_p__", "log_g__"}, int64_t{options.draws} + 1);
  if (options.advi.eta == 0) info.tuned_eta = eta;
  Approximation result{.converged = converged, .iterations = iterations, .eta = eta, .elbo = elbo};
  write_and_judge(target, output, info, gaussian, &probe.density, options.draws, result);
  return result;
}

}  // namespace stanchion::run
