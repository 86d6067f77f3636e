// How an interface watches a run, and stops it.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "inference/advi.hpp"
#include "model/model.hpp"

namespace stanchion::run {

// Thrown by a run that its observer cancelled, once the output has what was made so far.
class Interrupted : public Error {
 public:
  explicit Interrupted(std::string_view message = "interrupted") : Error(message) {}
};

enum class Topic : uint8_t {
  kNote,       // The compiler's, about the program.
  kSetup,      // The device, the seed, the files.
  kRejection,  // The first of each kind is explained, and the rest are counted at the end.
  kWarning,
  kResult,
};

// A stretch of work that has one or more strands, such as chains, each of `steps` steps.
struct Stage {
  enum class Kind : uint8_t { kSampling, kOptimizing, kCurvature, kPaths, kTuning, kFitting, kDrawing, kGenerating };

  Kind kind = Kind::kSampling;
  std::vector<int> ids;  // Of the strands, in rising order.
  int64_t steps = 0;     // An upper bound for kOptimizing, kPaths, kTuning and kFitting.
  int64_t warmup = 0;    // The first of those steps.
  int64_t resumed = 0;   // The steps, in all strands, that an earlier run took.
};

struct OptimizerIteration {
  int id = 1;
  int iteration = 0;  // 0 for the initial point, which is then both `from` and `to`.
  const inference::Point& from;
  const inference::Point& to;
  int64_t evaluations = 0;     // So far.
  std::optional<double> elbo;  // Of Pathfinder's approximation at this point.
};

// This base ignores everything. Calls come from any of the run's threads, several at once, but those about one id come
// in order. An exception from one of them ends the run.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void message(Topic /*topic*/, std::string_view /*text*/) {}
  // The program's print statements. They go to the observer with which the model was loaded.
  virtual void print(std::string_view /*line*/) {}

  // Each attempt to find an initial point. explain_initial_attempt() says why one is not `accepted`.
  virtual void initial_attempt(int /*id*/, const model::Evaluation& /*evaluation*/, bool /*accepted*/) {}

  // These two come from the thread that called the run, in pairs, also when the stage fails.
  virtual void begin_stage(const Stage& /*stage*/) {}
  virtual void end_stage() noexcept {}
  // After every step, which may take a microsecond. Divergences are those after warm-up.
  virtual void advance(int /*id*/, int64_t /*steps*/, int64_t /*divergences*/) {}

  virtual void optimizer_iteration(const OptimizerIteration& /*iteration*/) {}
  // Laplace's centre, and minus the Hessian there, row by row.
  virtual void curvature(const inference::Point& /*mode*/, const std::vector<inference::Vector>& /*matrix*/) {}
  virtual void advi_iteration(const inference::AdviIteration& /*iteration*/) {}

  // Asked before every gradient and draw, so it should only read a flag. Once true it must stay so.
  virtual bool cancelled() const { return false; }
};

// Pairs begin_stage() with end_stage().
class StageScope {
 public:
  StageScope(Observer& observer, const Stage& stage) : observer_(observer) { observer.begin_stage(stage); }
  ~StageScope() { observer_.end_stage(); }
  StageScope(const StageScope&) = delete;
  StageScope& operator=(const StageScope&) = delete;

 private:
  Observer& observer_;
};

}  // namespace stanchion::run
