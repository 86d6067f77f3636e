// What a warm-up does: it watches the transitions, and sets the metric and the step size.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "inference/metric.hpp"
#include "inference/nuts.hpp"

namespace stanchion::inference {

// With more, a window cannot keep enough draws to fit anything but a diagonal metric.
inline constexpr size_t kMostCoordinatesForLowRank = 65536;

struct AdaptationOptions {
  enum class Method { kFisher, kStan, kNone };
  enum class Shape { kAuto, kUnit, kDiagonal, kDense };

  Method method = Method::kFisher;
  Shape shape = Shape::kAuto;
  double delta = 0.8;                  // The mean acceptance statistic to aim for.
  double gradient_nanoseconds = 1000;  // An estimate that is the same in every run, since the draws depend on it.
  std::optional<Metric> metric;        // To begin with.
  std::optional<double> step_size;

  // For Stan's method.
  double gamma = 0.05;
  double kappa = 0.75;
  double t0 = 10;
  int init_buffer = 75;
  int term_buffer = 50;
  int window = 25;
};

// This base keeps the metric and the step size that it is given.
class Adaptation {
 public:
  enum class Change {
    kNone,
    kMetric,
    kMetricAndSearch,
    kMetricAndBookmark,  // The chain will be sent back to this point, or somewhere better will be found.
    kReturnToBookmark,
    kSpareStart,  // Go to the second initial point, and call start().
  };

  Adaptation(size_t size, const AdaptationOptions& options);
  virtual ~Adaptation() = default;

  // How many random initial points to choose the best from.
  virtual int initial_candidates() const { return 1; }
  // Takes the gradient at the initial point, and whether there is a second one to fall back on.
  virtual void start(std::span<const double> /*gradient*/, bool /*has_spare*/) {}
  // Takes each warm-up transition in turn.
  virtual Change learn(const Transition& /*transition*/) { return Change::kNone; }
  // Takes the result of a search.
  virtual void restart(double step_size) { step_size_ = step_size; }
  // For the next warm-up transition.
  virtual int limit_depth(int max_depth) const { return max_depth; }
  virtual double heat() const { return 1; }
  // What the step size is multiplied by for a draw after warm-up, counted from 0.
  virtual double step_factor(int64_t /*draw*/) const { return 1; }
  virtual void transfer(Archive& archive);

  double step_size() const { return step_size_; }
  const Metric& metric() const { return metric_; }

 protected:
  double step_size_;
  Metric metric_;
};

std::unique_ptr<Adaptation> make_adaptation(size_t size, int warmup, const AdaptationOptions& options);

// Doubles or halves a step size until one leapfrog step's acceptance ratio crosses 0.8.
class StepSizeSearch {
 public:
  explicit StepSizeSearch(double step_size) : step_size_(step_size) {}

  double step_size() const { return step_size_; }
  // Takes the log ratio at step_size(); true when that is the answer. Throws Error if there is none.
  bool learn(double log_ratio);

 private:
  double step_size_;
  std::optional<bool> growing_;
};

// Welford's running mean and sum of squared deviations, for each coordinate.
struct Moments {
  explicit Moments(size_t size) : mean(size), squares(size) {}

  void add(std::span<const double> values);
  void merge(const Moments& other);
  double variance(size_t i) const { return squares[i] / (count - 1); }
  void transfer(Archive& archive) { archive | count | mean | squares; }

  double count = 0;
  std::vector<double> mean;
  std::vector<double> squares;
};

}  // namespace stanchion::inference
