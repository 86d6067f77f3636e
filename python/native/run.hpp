// Keeps what a run produces, in one block of memory that NumPy takes as it is.
#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "job.hpp"
#include "run/methods.hpp"
#include "run/output.hpp"

namespace stanchion::python {

class Run : public run::Output, public Watcher {
 public:
  struct Chain {
    size_t rows = 0;
    std::vector<double> initial_point;
    double step_size = std::numeric_limits<double>::quiet_NaN();
    std::optional<inference::Metric> metric;
    run::Ending ending;
  };

  // Keeps `tables` tables of one kind, whose ids start at `first_id`, and discards other kinds.
  Run(run::TableInfo::Kind kind, int first_id, int tables, size_t point_size);

  std::unique_ptr<run::Table> open(const run::TableInfo& info) override;
  void initial_attempt(int id, const model::Evaluation& evaluation, bool accepted) override;

  void append(size_t chain, std::span<const double> row);

  run::TableInfo info;
  std::vector<Chain> chains;
  std::shared_ptr<double[]> values;  // (chains, capacity, columns). Pages are touched only as rows come.
  size_t capacity = 0;
  run::Approximation outcome;

 private:
  void allocate(size_t rows);

  run::TableInfo::Kind kind_;
  int first_id_;
  size_t point_size_;
  std::mutex opening_;
};

// Runs a method, and delivers its Run even if that was cancelled.
Job start_run(std::shared_ptr<Run> run, std::shared_ptr<Mailbox> prints, std::function<void(Run&)> method);

}  // namespace stanchion::python
