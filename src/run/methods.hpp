// Inference other than sampling, each from options to a file. All throw Error.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "inference/advi.hpp"
#include "inference/optimizer.hpp"
#include "run/load.hpp"

namespace stanchion::run {

struct MethodOptions {
  Inputs inputs;
  uint64_t seed = 0;
  std::string init_file;
  double init_radius = 2;
  std::string device = "auto";
  int threads = 0;     // 0 for one on each core.
  std::string output;  // Empty for a new folder, named after the program.
  bool overwrite = false;
};

struct OptimizeOptions : MethodOptions {
  inference::OptimizerOptions optimizer;
  bool jacobian = false;
  bool save_iterations = false;
};

struct LaplaceOptions : MethodOptions {
  inference::OptimizerOptions optimizer;
  bool jacobian = true;
  std::string mode;  // A file with the mode, which is otherwise searched for.
  int draws = 1000;
};

struct PathfinderOptions : MethodOptions {
  inference::OptimizerOptions optimizer{.iterations = 1000};
  int paths = 4;
  int path_draws = 1000;
  int elbo_draws = 25;
  int draws = 1000;
  bool resample = true;
};

struct VariationalOptions : MethodOptions {
  inference::AdviOptions advi;
  int draws = 1000;
};

struct GenerateOptions : MethodOptions {
  std::string from;  // A folder of chains, or one table.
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

// Each returns the file that it wrote. An optimiser that gets stuck writes its last point before it throws.
std::filesystem::path optimize(const OptimizeOptions& options, Console& console);
std::filesystem::path laplace(const LaplaceOptions& options, Console& console);
std::filesystem::path pathfinder(const PathfinderOptions& options, Console& console);
std::filesystem::path variational(const VariationalOptions& options, Console& console);

// Returns a folder with a chain for each table.
std::filesystem::path generate(const GenerateOptions& options, Console& console);

GradientTest test_gradient(const GradientTestOptions& options, Console& console);

}  // namespace stanchion::run
