// One chain's CSV file, laid out as CmdStan's so that the same tools read it.
#pragma once

#include <chrono>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "io/stan_csv.hpp"
#include "run/sample.hpp"

namespace stanchion::run {

class ChainFile {
 public:
  ChainFile(const std::filesystem::path& folder, int chain, const SampleOptions& options, const model::Model& model,
            const std::string& device);

  // The program's columns of the next row.
  std::span<double> columns() { return std::span(row_).subspan(sampler_columns_); }
  void write_row(const inference::Transition& transition);

  void end_warmup(double step_size, std::span<const double> inverse_metric);
  void end_sampling();
  void flush() { writer_.flush(); }

 private:
  using Clock = std::chrono::steady_clock;

  io::CsvWriter writer_;
  size_t sampler_columns_;
  std::vector<double> row_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point warmup_end_ = start_;
  Clock::time_point last_flush_ = start_;
};

}  // namespace stanchion::run
