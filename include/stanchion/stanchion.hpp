// Stanchion for C++ programs. Every failure is an exception derived from std::exception, whose text is ready to print.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace stanchion {
inline namespace api {

std::string_view version();

// A number, or an array in which the first index runs fastest. Whole numbers serve as ints.
struct Array {
  Array(double number) : values{number} {}
  Array(std::initializer_list<double> list) : dims{list.size()}, values(list) {}
  Array(const std::vector<int>& list) : dims{list.size()}, values(list.begin(), list.end()) {}
  Array(std::vector<double> list) : dims{list.size()}, values(std::move(list)) {}
  Array(std::vector<std::size_t> sizes, std::vector<double> numbers)
      : dims(std::move(sizes)), values(std::move(numbers)) {}

  std::vector<std::size_t> dims;
  std::vector<double> values;
};

// A complex number is a last dimension of 2. A tuple's members stand under "name.1", "name.2", ...
using Data = std::map<std::string, Array>;

// Reads Stan's JSON, or an R dump. Entries that are not numbers are left out.
Data read_data(const std::filesystem::path& path);

// Called from any of a run's threads, one call at a time.
using TextHandler = std::function<void(std::string_view)>;

struct ModelOptions {
  std::vector<std::string> include_paths;
  std::string device = "auto";  // auto, cpu, cuda[:N] or opencl[:N]
  std::uint64_t seed = 1;       // For random numbers in transformed data.
  TextHandler on_print;         // Takes the program's prints, and the compiler's notes.
};

struct RunOptions {
  std::optional<std::uint64_t> seed;  // Random if absent.
  int threads = 0;                    // 0 for one on each core.
  std::vector<Data> initial_values;   // None, one for all chains, or one for each. Parameters left out start at random.
  TextHandler on_message;             // Takes the device, rejections and warnings.
  std::function<bool()> cancelled;    // Asked before every gradient, from any thread. True ends the run with an error.
};

struct SampleOptions : RunOptions {
  int chains = 4;
  int warmup = 1000;
  int draws = 1000;
  int thin = 1;
  int max_depth = 10;
  double adapt_delta = 0.8;
};

struct OptimizeOptions : RunOptions {
  int iterations = 2000;
  bool jacobian = false;
};

struct ApproximationOptions : RunOptions {
  int draws = 1000;
};

struct Summary {
  std::string name;
  double mean, sd, mcse, q5, median, q95, ess_bulk, ess_tail, rhat;  // NaN where unknown.
};

// Draws, with the columns of CmdStan's CSV files.
struct Fit {
  std::string method;
  std::uint64_t seed = 0;
  std::vector<std::string> names;
  std::vector<std::vector<double>> chains;  // Each holds row after row. Methods other than sampling have one.
  int max_depth = 0;                        // Of the sampler's trees.

  std::vector<double> column(std::string_view name) const;  // One chain after another.
  std::vector<Summary> summary() const;
  std::string report() const;  // The summary and the warnings, as the command line prints them.
};

// What the log density includes.
struct Terms {
  bool jacobian = true;
  bool constants = false;  // Those that `~` drops.
};

// A Stan program compiled for one data set. Copies share it, and any number of threads may use it at once.
class Model {
 public:
  static Model from_file(const std::filesystem::path& path, Data data = {}, ModelOptions options = {});
  static Model from_text(std::string text, Data data = {}, ModelOptions options = {});

  Fit sample(const SampleOptions& options = {}) const;
  Fit optimize(const OptimizeOptions& options = {}) const;  // One row.
  Fit laplace(const ApproximationOptions& options = {}) const;
  Fit pathfinder(const ApproximationOptions& options = {}) const;
  Fit variational(const ApproximationOptions& options = {}) const;

  std::size_t unconstrained_size() const;
  // Parameters, transformed parameters and generated quantities.
  const std::vector<std::string>& column_names() const;

  // Throws std::domain_error if the program rejects the point.
  double log_density(const std::vector<double>& point, std::vector<double>& gradient, Terms terms = {}) const;
  // A value for each of column_names(). `seed` is for generated quantities. Throws like log_density().
  std::vector<double> constrain(const std::vector<double>& point, std::uint64_t seed = 1) const;
  std::vector<double> unconstrain(const Data& parameters) const;

 private:
  struct State;
  explicit Model(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

}  // namespace api
}  // namespace stanchion
