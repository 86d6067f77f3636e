// One chain of a fit: its sampler, its tables and its checkpoints. sample.cpp supplies the gradients.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "run/rows.hpp"
#include "run/sample_plan.hpp"
#include "run/stopwatch.hpp"

namespace stanchion::run {

class alignas(64) ChainRun {  // Threads must not share a cache line.
 public:
  ChainRun(int id, const SamplePlan& plan, Output& output, Observer& observer);

  int id() const { return id_; }
  int64_t iterations() const { return iterations_; }
  bool finished() const { return finished_; }
  inference::Chain& sampler() { return *sampler_; }

  // Makes the sampler, from a checkpoint if there is one. True if it needs an initial point.
  bool prepare(device::PhaseSpace* space);
  // False if there must be another attempt. Throws Error after the last.
  bool try_initial_point(const model::Evaluation& evaluation);

  // Finishes at once if no iterations are left.
  void open(Columns& columns, model::DrawWriter& writer);
  // Takes the sampler's transition.
  void record();
  // An iteration with fixed parameters. The last one finishes.
  void stay();
  void finish();
  // Leaves the output fit to go on from.
  void pause();
  void flush();
  void report_progress() { observer_.advance(id_, iterations_, divergences_); }

 private:
  void open_diagnostics(TableInfo info);
  void write_row(const inference::Transition& transition);
  void check_for_overflow() const;
  void end_warmup();
  void end_iteration();
  void save();
  void transfer(inference::Archive& archive);

  std::optional<inference::Chain> sampler_;  // Absent if the program has no parameters.
  int id_;
  const SamplePlan& plan_;
  Output& output_;
  Observer& observer_;
  std::optional<double> checkpoint_seconds_;
  Random output_random_;
  std::vector<double> fixed_point_;
  std::unique_ptr<Table> table_;
  std::unique_ptr<Table> diagnostics_;
  std::optional<RowWriter> rows_;
  std::vector<double> diagnostic_row_;
  int64_t iterations_ = 0;
  int64_t divergences_ = 0;
  bool finished_ = false;

  Stopwatch stopwatch_;  // Since the chain was opened, as are the next two.
  double flushed_at_ = 0;
  double saved_at_ = 0;
  double earlier_seconds_ = 0;  // Before it was resumed.
  double warmup_seconds_ = 0;
};

}  // namespace stanchion::run
