// One chain's output: a CSV file laid out as CmdStan's, so that the same tools read it, or the same in binary.
#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "io/npy.hpp"
#include "run/sample_plan.hpp"

namespace stanchion::run {

class ChainFile {
 public:
  // How far the files had come at a checkpoint.
  struct Mark {
    int64_t text_size = 0;
    int64_t binary_size = 0;
    double seconds = 0;
    double warmup_seconds = 0;
  };

  // Drops whatever follows `mark`. Without one, the chain's files must not exist.
  ChainFile(const std::filesystem::path& folder, int chain, const SamplePlan& plan, const std::optional<Mark>& mark);

  // All of the program's columns, for the next row.
  std::span<double> columns() { return columns_; }
  void write_row(const inference::Transition& transition);

  void end_warmup(double step_size, const inference::Metric& metric);
  void end_sampling();
  void flush();
  // Flushes. If `durable`, waits until the disk has everything, so that a power cut cannot lose what the mark counts.
  Mark mark(bool durable);
  void close();

 private:
  using Clock = std::chrono::steady_clock;

  double seconds() const;

  const SamplePlan& plan_;
  std::filesystem::path metric_path_;
  io::CsvWriter text_;
  std::optional<io::NpyWriter> binary_;
  size_t sampler_columns_;
  std::vector<double> columns_;
  std::vector<double> row_;
  double earlier_seconds_ = 0;
  double warmup_seconds_ = 0;
  Clock::time_point start_ = Clock::now();
};

}  // namespace stanchion::run
