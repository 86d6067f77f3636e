// What the optimisers and approximations share: the compiled density, a start, and tables for the result.
#pragma once

#include <optional>

#include "model/mixed.hpp"
#include "run/initial_values.hpp"
#include "run/methods.hpp"
#include "run/rows.hpp"
#include "run/stopwatch.hpp"
#include "run/streams.hpp"

namespace stanchion::run {

// The largest batch of independent points that a GPU is given.
inline constexpr int kPointsInABatch = 32;

class Target {
 public:
  struct Work {
    model::Terms terms;
    int batch = 1;
    double batches = 1;  // A guess, for weighing a device's start-up.
    int starts = 1;      // Independent runs, which may take a thread each.
    double rows = 0;     // To write, roughly.
    bool dense = false;  // The method keeps a square matrix.
  };

  Target(const LoadedModel& model, const MethodOptions& options, const Work& work, Observer& observer);

  // For one thread at a time. Its methods throw Interrupted.
  class Probe {
   public:
    explicit Probe(const Target& target) : Probe(target, target.gradient->evaluator()) {}
    Probe(const Target& target, std::unique_ptr<model::Evaluator> evaluator);
    Probe(const Probe&) = delete;
    Probe& operator=(const Probe&) = delete;

    // A finite point, for the start with this id. Throws Error if there is none.
    inference::Point initial_point(int id, Random& random);

    model::Evaluator& evaluator() { return *evaluator_; }

    const inference::Density density;
    int64_t evaluations = 0;  // Since the last initial point, which counts.

   private:
    void evaluate(std::span<inference::Point> points);

    const Target& target_;
    std::unique_ptr<model::Evaluator> evaluator_;
  };

  // Null in float64.
  const model::MixedGradient* mixed() const { return model::as_mixed(gradient.get()); }

  TableInfo table(TableInfo::Kind kind, int id, std::vector<std::string> statistics, int64_t rows) const;
  // See fill_table. The first call begins the output.
  void write(Output& output, const TableInfo& info, const std::function<Ending(RowWriter&)>& fill);
  void report_rejections() const { columns_->report_rejections(); }

  const LoadedModel& model;
  const MethodOptions& options;
  Observer& observer;
  std::unique_ptr<model::Gradient> gradient;
  Stopwatch stopwatch;

 private:
  InitialValues initial_values_;
  std::optional<Columns> columns_;
  bool output_begun_ = false;
};

}  // namespace stanchion::run
