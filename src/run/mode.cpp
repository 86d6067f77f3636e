#include "run/mode.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <limits>

#include "base/error.hpp"
#include "run/output_folder.hpp"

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
    default: return "could not get any higher";
  }
}

}  // namespace

void append_tolerances(const inference::OptimizerOptions& options, int indent, std::vector<std::string>& lines) {
  const auto add = [&](std::string_view key, double value) {
    lines.push_back(fmt::format("{:{}}{} = {}", "", indent, key, value));
  };
  if (options.algorithm == Algorithm::kNewton) return;
  add("init_alpha", options.init_alpha);
  add("tol_obj", options.tol_obj);
  add("tol_rel_obj", options.tol_rel_obj);
  add("tol_grad", options.tol_grad);
  add("tol_rel_grad", options.tol_rel_grad);
  add("tol_param", options.tol_param);
  if (options.algorithm == Algorithm::kLbfgs) add("history_size", options.history);
}

ModeSearch::ModeSearch(const Target& target, const inference::Density& density,
                       const inference::OptimizerOptions& options, bool save_iterations)
    : target(target), options(options), save_iterations(save_iterations) {
  Random random = method_stream(target.options.seed, 1);
  const auto keep = [&](const inference::Point& from, const inference::Point& /*to*/) {
    if (save_iterations) trail.push_back({from.position, {}, from.log_density});
  };
  optimum = inference::maximize(density, target.initial_point(density, 0, random), options, keep);
}

void ModeSearch::write(const std::filesystem::path& path, bool jacobian) const {
  const std::string algorithm = std::array{"lbfgs", "bfgs", "newton"}[static_cast<size_t>(options.algorithm)];
  std::vector<std::string> method = {"method = optimize", "  optimize", "    algorithm = " + algorithm,
                                     "      " + algorithm};
  append_tolerances(options, 8, method);
  method.insert(method.end(),
                {fmt::format("    jacobian = {}", jacobian), fmt::format("    iter = {}", options.iterations),
                 fmt::format("    save_iterations = {}", save_iterations)});
  const std::string outcome = fmt::format("After {} iteration{} the optimiser {}.", optimum.iterations,
                                          optimum.iterations == 1 ? "" : "s", describe(optimum.termination));
  target.console.message(outcome);
  ResultFile file(target, path, std::move(method), {"lp__", "converged__"});
  for (const inference::Point& point : trail) file.write({point.log_density, 0}, point.position);
  file.write({optimum.point.log_density, static_cast<double>(optimum.termination)}, optimum.point.position);
  file.comment(outcome);
  file.close();
  if (optimum.termination == Termination::kIterationLimit) {
    target.console.message("Warning: this may not be the mode. Allow more --iterations, or rescale the parameters.");
  } else if (optimum.termination == Termination::kNoProgress) {
    throw Error(
        "the optimiser stopped where the gradient is not zero. The mode may lie on a boundary or a kink, or not "
        "exist, as in a centred hierarchical model. Try another --init or --algorithm");
  }
}

std::filesystem::path optimize(const OptimizeOptions& options, Console& console) {
  constexpr const char* kName = "optimize.csv";
  check_result_file(options, kName);
  const int batch = options.optimizer.algorithm == Algorithm::kNewton ? kPointsInABatch : 1;
  const Target target(options, {{.jacobian = options.jacobian}, batch, 200}, console);
  const ModeSearch search(target, target.density(), options.optimizer, options.save_iterations);
  std::filesystem::path path = create_output_folder(options.output, options.inputs) / kName;
  search.write(path, options.jacobian);
  return path;
}

GradientTest test_gradient(const GradientTestOptions& options, Console& console) {
  const Target target(options, {{}, kPointsInABatch, 10}, console);
  const inference::Density density = target.density();
  Random random = method_stream(options.seed, 1);
  GradientTest test{target.initial_point(density, 0, random)};
  test.finite_differences = inference::finite_difference_gradient(density, test.point.position, options.epsilon);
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
