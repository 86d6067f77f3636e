// Inference other than sampling, each from a model to an output. All throw Error, or Interrupted.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "inference/advi.hpp"
#include "inference/optimizer.hpp"
#include "run/options.hpp"
#include "run/output.hpp"

namespace stanchion::run {

// In the order of OptimizerOptions::Algorithm.
inline constexpr std::array kOptimizerNames = {"lbfgs", "bfgs", "newton"};

struct MethodOptions : RunOptions {
  double init_radius = 2;
};

struct OptimizeOptions : MethodOptions {
  inference::OptimizerOptions optimizer;
  bool jacobian = false;
  bool save_iterations = false;
};

struct LaplaceOptions : MethodOptions {
  inference::OptimizerOptions optimizer;
  bool jacobian = true;
  std::optional<Values> mode;  // Otherwise it is searched for.
  int draws = 1000;
  bool calculate_lp = true;  // If not, log_p__ is NaN.
};

struct PathfinderOptions : MethodOptions {
  inference::OptimizerOptions optimizer{.iterations = 1000};
  int paths = 4;
  int path_draws = 1000;
  int elbo_draws = 25;
  int draws = 1000;
  bool resample = true;             // If not, the result has all the paths' draws.
  bool calculate_lp = true;         // If not, lp__ is NaN and there is no resampling.
  int evaluated_draws = 0;          // Of each path, that have their lp__ even so.
  bool save_paths = false;          // Each path that finds an approximation also fills a table of kind kPath.
  bool skip_failed_starts = false;  // A path without a valid initial point is only a warning.
};

struct VariationalOptions : MethodOptions {
  inference::AdviOptions advi;
  int draws = 1000;
};

// One chain's values of the model's first parameter_columns() columns.
struct ParameterDraws {
  std::string name;  // For messages.
  size_t draws = 0;
  std::vector<double> values;  // Draw after draw.
};

struct GenerateOptions : RunOptions {
  bool all_columns = false;  // Also parameters and transformed parameters.
};

struct GradientTestOptions : MethodOptions {
  double epsilon = 1e-6;
  double error = 1e-6;
};

struct GradientTest {
  inference::Point point;
  std::vector<double> finite_differences;
  std::vector<bool> agrees;
};

struct Approximation {
  std::optional<double> pareto_k;  // Absent if the draws are too few to judge, or match the posterior exactly.
  // For ADVI.
  bool converged = true;
  int iterations = 0;
  double eta = 0;
  double elbo = 0;
};

// An optimiser that gets stuck or is cancelled still writes its last point. require_progress() throws for the former.
inference::Optimum optimize(const LoadedModel& model, const OptimizeOptions& options, Output& output,
                            Observer& observer);
void require_progress(const inference::Optimum& optimum);

Approximation laplace(const LoadedModel& model, const LaplaceOptions& options, Output& output, Observer& observer);
Approximation pathfinder(const LoadedModel& model, const PathfinderOptions& options, Output& output,
                         Observer& observer);
Approximation variational(const LoadedModel& model, const VariationalOptions& options, Output& output,
                          Observer& observer);

// The draws after warm-up in each table, which may be CSV from any tool, or binary.
std::vector<ParameterDraws> read_parameter_draws(const std::vector<std::filesystem::path>& tables,
                                                 const model::Model& model, int threads);
// A table for each of the chains.
void generate(const LoadedModel& model, const std::vector<ParameterDraws>& chains, const GenerateOptions& options,
              Output& output, Observer& observer);

GradientTest test_gradient(const LoadedModel& model, const GradientTestOptions& options, Observer& observer);

}  // namespace stanchion::run
