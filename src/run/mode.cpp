#include "run/mode.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <limits>

#include "run/summary.hpp"
#include "run/validate.hpp"

namespace stanchion::run {
namespace {

using Algorithm = inference::OptimizerOptions::Algorithm;
using inference::Termination;

std::string_view describe(Termination termination) {
  switch (termination) {
    case Termination::kSmallStep: return "converged, as the parameters stopped changing";
    case Termination::kSmallRise:
    case Termination::kSmallRelativeRise: return "converged, as the log density stopped rising";
    case Termination::kSmallGradient:
    case Termination::kSmallRelativeGradient: return "converged, as the gradient vanished";
    case Termination::kIterationLimit: return "reached the limit on iterations";
    case Termination::kRunning: return "was interrupted";
    default: return "could not get any higher";
  }
}

// Float32's noise hides the last rises, so its own verdict counts for nothing.
inference::Optimum finish_in_float64(
    const Target& target, inference::Optimum rough, inference::OptimizerOptions options,
    const std::function<void(const inference::Point&, const inference::Point&)>& visit) {
  Target::Probe exact(target, target.mixed()->exact_evaluator());
  rough.point = inference::evaluate(exact.density, rough.point.position);
  if (!rough.point.is_finite()) throw model::PrecisionRefused("float64 rejects the point where the optimiser stopped");
  options.iterations -= rough.iterations;
  if (options.iterations <= 0) return {rough.point, Termination::kIterationLimit, rough.iterations};
  inference::Optimum optimum = inference::maximize(exact.density, rough.point, options, visit);
  target.observer.message(Topic::kResult, fmt::format("Mixed precision: float64 took over for the last {}.",
                                                      counted(optimum.iterations, "iteration")));
  optimum.iterations += rough.iterations;
  return optimum;
}

}  // namespace

inference::Optimum find_mode(Target& target, Target::Probe& probe, const inference::OptimizerOptions& options,
                             bool save_iterations, Output& output) {
  Observer& observer = target.observer;
  const int id = target.options.first_id;
  Random random = method_stream(target.options.seed, id);
  inference::Optimum optimum{probe.initial_point(id, random)};
  std::vector<inference::Point> trail;
  try {
    const StageScope stage(observer, {Stage::Kind::kOptimizing, {id}, options.iterations});
    observer.optimizer_iteration({id, 0, optimum.point, optimum.point, probe.evaluations});
    const auto visit = [&](const inference::Point& from, const inference::Point& to) {
      if (save_iterations) trail.push_back({from.position, {}, from.log_density});
      optimum.point = to;
      observer.optimizer_iteration({id, ++optimum.iterations, from, to, probe.evaluations});
      observer.advance(id, optimum.iterations, 0);
    };
    optimum = inference::maximize(probe.density, optimum.point, options, visit);
    if (target.mixed()) optimum = finish_in_float64(target, optimum, options, visit);
  } catch (const Interrupted&) {
    optimum.termination = Termination::kRunning;
  }

  const std::string outcome = fmt::format("After {} the optimiser {}.", counted(optimum.iterations, "iteration"),
                                          describe(optimum.termination));
  observer.message(Topic::kResult, outcome);
  const TableInfo info = target.table(TableInfo::Kind::kOptimum, id, {"lp__", "converged__"}, std::ssize(trail) + 1);
  target.write(output, info, [&](RowWriter& rows) {
    for (const inference::Point& point : trail) rows.write(std::array{point.log_density, 0.0}, point.position);
    rows.write(std::array{optimum.point.log_density, static_cast<double>(optimum.termination)}, optimum.point.position);
    return Ending{.seconds = target.stopwatch.seconds(), .note = outcome};
  });
  if (optimum.termination == Termination::kRunning) throw Interrupted("interrupted. The last point is kept");
  if (optimum.termination == Termination::kIterationLimit) {
    observer.message(Topic::kWarning,
                     "Warning: this may not be the mode. Allow more iterations, or rescale the parameters.");
  }
  return optimum;
}

void require_progress(const inference::Optimum& optimum) {
  if (optimum.termination != Termination::kNoProgress) return;
  throw Error(
      "the optimiser stopped where the gradient is not zero. The mode may lie on a boundary or a kink, or not "
      "exist, as in a centred hierarchical model. Try other initial values or another algorithm");
}

inference::Optimum optimize(const LoadedModel& model, const OptimizeOptions& options, Output& output,
                            Observer& observer) {
  validate(options);
  const int batch = options.optimizer.algorithm == Algorithm::kNewton ? kPointsInABatch : 1;
  const Target::Work work{{.jacobian = options.jacobian},
                          batch,
                          kGradientsInASearch,
                          1,
                          options.save_iterations ? kGradientsInASearch : 1,
                          options.optimizer.algorithm != Algorithm::kLbfgs};
  Target target(model, options, work, observer);
  Target::Probe probe(target);
  inference::Optimum optimum = find_mode(target, probe, options.optimizer, options.save_iterations, output);
  target.report_rejections();
  return optimum;
}

GradientTest test_gradient(const LoadedModel& model, const GradientTestOptions& options, Observer& observer) {
  validate(options);
  if (options.placement.precision == device::Precision::kMixed) throw Error("finite differences need float64");
  const Target target(model, options, {{}, kPointsInABatch, 10}, observer);
  Target::Probe probe(target);
  Random random = method_stream(options.seed, options.first_id);
  GradientTest test{probe.initial_point(options.first_id, random)};
  test.finite_differences = inference::finite_difference_gradient(probe.density, test.point.position, options.epsilon);
  // A difference of two log densities has their rounding errors, here taken as 16 units in the last place.
  const double noise = 16 * std::numeric_limits<double>::epsilon() * std::abs(test.point.log_density) / options.epsilon;
  for (size_t i = 0; i < test.finite_differences.size(); ++i) {
    const double exact = test.point.gradient[i];
    const double tolerance = options.error * std::max(1.0, std::abs(exact)) + noise;
    test.agrees.push_back(std::abs(exact - test.finite_differences[i]) <= tolerance);
  }
  return test;
}

}  // namespace stanchion::run
