// What the optimisers and approximations share: the compiled density, a start, and a file for the result.
#pragma once

#include <span>

#include "io/stan_csv.hpp"
#include "run/methods.hpp"
#include "run/streams.hpp"

namespace stanchion::run {

// The largest batch of independent points that a GPU is given.
inline constexpr int kPointsInABatch = 32;

int thread_count(const MethodOptions& options);

class Target {
 public:
  struct Work {
    model::Terms terms;
    int batch = 1;
    double batches = 1;  // A guess, for weighing a device's start-up.
    int starts = 1;      // Independent runs, which may take a thread each.
  };

  Target(const MethodOptions& options, const Work& work, Console& console);

  // For one thread at a time.
  inference::Density density() const;
  // A finite point, for the start with this index. Throws Error if there is none.
  inference::Point initial_point(const inference::Density& density, size_t start, Random& random) const;

  const MethodOptions& options;
  Console& console;
  std::unique_ptr<model::Model> model;
  std::unique_ptr<model::Gradient> gradient;

 private:
  std::vector<io::Data> initial_values_;
};

// Throws Error if the output folder has this file, and it may not be replaced.
void check_result_file(const MethodOptions& options, const std::string& name);

class ResultFile {
 public:
  // `method` has the header's lines about the method, and `names` the columns that come before the program's.
  ResultFile(const Target& target, const std::filesystem::path& path, std::vector<std::string> method,
             std::vector<std::string> names);

  void comment(std::string_view text) { file_.comment(text); }
  void write(std::initializer_list<double> statistics, std::span<const double> point);
  void close();

 private:
  const Target& target_;
  std::filesystem::path path_;
  std::unique_ptr<model::DrawWriter> writer_;
  io::CsvWriter file_;
  Random random_;
  std::vector<double> row_;
  size_t rejections_ = 0;
};

}  // namespace stanchion::run
