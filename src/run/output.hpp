// Where a run puts its results: tables of numbers, which an interface turns into files or arrays.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "inference/adaptation.hpp"
#include "run/load.hpp"

namespace stanchion::run {

class SamplePlan;

struct TableInfo {
  // Each has these statistics before the program's columns, as in CmdStan.
  enum class Kind : uint8_t {
    kChain,        // lp__, accept_stat__, and unless parameters are fixed stepsize__ to energy__.
    kDiagnostics,  // The same; then the unconstrained values, momenta, and gradients of minus the log density.
    kOptimum,      // lp__, converged__. The last row is the result. Laplace has one too, if it searches for the mode.
    kLaplace,      // log_p__, log_q__
    kPathfinder,   // lp_approx__, lp__, path__
    kPath,         // The same, for the draws of one path.
    kVariational,  // lp__, log_p__, log_g__. The first row is the mean.
    kGenerated,    // None.
  };

  Kind kind = Kind::kChain;
  int id = 1;  // Of the chain or path.
  const LoadedModel* model = nullptr;
  std::string device;
  device::Precision precision = device::Precision::kFloat64;
  std::vector<std::string> names;  // Of all the columns.
  size_t statistics = 0;           // How many come before the program's.
  int64_t rows = 0;                // That the table has if the run ends well.
  int64_t warmup_rows = 0;         // The first of them.
  // Of a chain's metric, which is settled before warm-up. Absent if its parameters are fixed.
  std::optional<inference::AdaptationOptions::Shape> metric_shape;
  std::optional<double> tuned_eta;  // If ADVI chose it.
};

struct Ending {
  double seconds = 0;         // In all, without compiling.
  double warmup_seconds = 0;  // Of those: a chain's warm-up, or Pathfinder's paths.
  std::string note;           // How an optimiser ended, in words.
};

// For one thread at a time. Any method may throw, which ends the run.
class Table {
 public:
  virtual ~Table() = default;

  virtual void row(std::span<const double> values) = 0;
  // Between a chain's warm-up and its first draw, even if either is empty. Not if its parameters are fixed.
  virtual void end_warmup(double /*step_size*/, const inference::Metric& /*metric*/) {}
  // About once a second, and last of all if the run fails or is cancelled.
  virtual void flush() {}
  // The table is whole.
  virtual void finish(const Ending& /*ending*/) {}
  // If the output keeps checkpoints: a chain's state after the rows so far. It also follows finish().
  virtual void save(const std::string& /*state*/) {}
};

class Output {
 public:
  virtual ~Output() = default;

  // Once, from the thread that called the run, before the first open(). A run that cannot start never gets here.
  virtual void begin(const LoadedModel& /*model*/) {}
  // From any of the run's threads, several at once.
  virtual std::unique_ptr<Table> open(const TableInfo& info) = 0;
  // The chains so far must not be used. The run then throws the reason.
  virtual void discard() {}

  // The rest is for outputs that keep checkpoints of chains. The calls come before begin(), in this order.
  virtual void plan(const SamplePlan& /*plan*/) {}
  // The last state that this chain's table saved, from which it then goes on. A finished chain is not opened.
  virtual std::optional<std::string> restore(int /*id*/) { return std::nullopt; }
  virtual std::optional<double> checkpoint_seconds() const { return std::nullopt; }
};

}  // namespace stanchion::run
