#include "inference/fisher_adaptation.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace stanchion::inference {
namespace {

using Shape = AdaptationOptions::Shape;

constexpr double kWindowGrowth = 1.5;
constexpr int kShortestWindow = 3;
constexpr int kLastSearch = 40;  // Later metrics change too little for a search to beat the step size in hand.
constexpr int kDrawsToReplaceGivenMetric = 50;
constexpr int kInitialCandidates = 4;
constexpr double kDeviationsOfAnEscape = 10;
constexpr int kFirstDepth = 4;
constexpr int kIterationsAtADepth = 15;

// Divergences, and trajectories that accept nothing, show a region where the step is too long although the mean
// acceptance is right. Each such transition in this many lowers the rejection rate by one more multiple.
constexpr double kStuckAcceptance = 0.01;
constexpr double kLongestSafeStep = 0.75;  // Longer ones get stuck now and then even on a standard normal.
constexpr double kTransitionsForATrouble = 200;
constexpr double kMostCaution = 2;
// Divergences are the graver sign, and many of them ask for more. Too much would hide those of a funnel.
constexpr double kTransitionsForADivergence = 350;
constexpr double kMostCautionForDivergences = 5;

// A cautious chain halves its step for one draw in this many, which gets it out of a stiff region that warm-up missed.
constexpr int kDrawsForAShortStep = 6;

// An excursion, with this much more energy than the posterior's draws have, crosses low barriers around a minor mode.
// Spread over many coordinates, that energy would do nothing.
constexpr double kExcursionEnergy = 16;
constexpr double kHighestTemperature = 5;
constexpr size_t kLargestExcursion = 50;
constexpr int kIterationsBeforeExcursion = 60;
constexpr int kExcursionLength = 100;
constexpr int kCycle = 20;
constexpr int kHotInACycle = 15;
constexpr int kIterationsAfterExcursion = 300;
constexpr double kSettledLevelVariance = 4;  // Times a normal's.
constexpr double kDeviationsAbovePeak = 3;
constexpr double kDecisiveLogMass = 15;

// Bounds on the draws that a window keeps, which bound memory whatever the size of the model and of the warm-up.
constexpr size_t kMostKeptDraws = 512;
constexpr size_t kFewestKeptDraws = 16;
constexpr size_t kMostKeptValues = kFewestKeptDraws * kMostCoordinatesForLowRank;

// A fit may take this share of the time that its window took, and in any case a time that nobody notices.
constexpr double kFitShare = 0.2;
constexpr double kFreeFitNanoseconds = 2e5;
constexpr double kMostCreditedSpeedUp = 4;

}  // namespace

FisherAdaptation::FisherAdaptation(size_t size, int warmup, const AdaptationOptions& options)
    : Adaptation(size, options),
      size_(size),
      warmup_(warmup),
      last_window_end_(options.shape == Shape::kUnit ? 0 : warmup - std::max(warmup / 7, std::min(warmup / 2, 25))),
      shape_(options.shape),
      metric_given_(options.metric.has_value()),
      delta_(options.delta),
      gradient_nanoseconds_(options.gradient_nanoseconds),
      earlier_(size),
      window_(size),
      earlier_levels_(1),
      levels_(1) {
  plan_window();
}

// From the worst random points, a chain may take all of warm-up to find the posterior.
int FisherAdaptation::initial_candidates() const { return kInitialCandidates; }

// A steep coordinate is likely to be a narrow one.
void FisherAdaptation::start(std::span<const double> gradient, bool has_spare) {
  has_spare_ = has_spare && !metric_given_;
  if (metric_given_ || last_window_end_ < kShortestWindow) return;
  for (size_t i = 0; i < size_; ++i) metric_.scale[i] = 1 / std::sqrt(std::max(std::abs(gradient[i]), 1.0));
}

void FisherAdaptation::plan_window() {
  int span = last_window_end_ - origin_;
  while (span / kWindowGrowth >= iteration_ - origin_ + kShortestWindow) span = static_cast<int>(span / kWindowGrowth);
  window_end_ = origin_ + span;
  const int room = static_cast<int>(std::min(kMostKeptValues / size_, kMostKeptDraws));
  const bool keeps = shape_ != Shape::kDiagonal && std::cmp_greater_equal(room, kFewestKeptDraws);
  stride_ = keeps ? (window_end_ - iteration_ - 1) / room + 1 : 0;
}

// Long trajectories under the first, poor metrics teach less than the next metric does.
int FisherAdaptation::limit_depth(int max_depth) const {
  if (metric_given_ || iteration_ >= last_window_end_ / 2) return max_depth;
  return std::min(max_depth, kFirstDepth + (iteration_ - started_at_) / kIterationsAtADepth);
}

// It cools now and then, to show how high the density is where it has got to.
double FisherAdaptation::heat() const {
  const int left = excursion_end_ - iteration_;
  if (left <= 0 || (left - 1) % kCycle < kCycle - kHotInACycle) return 1;
  return std::sqrt(std::min(1 + 2 * kExcursionEnergy / static_cast<double>(size_), kHighestTemperature));
}

// Of the mode that the last window was in, roughly, and up to a constant.
double FisherAdaptation::log_mass() const {
  return std::ranges::fold_left(metric_.scale, earlier_levels_.mean[0],
                                [](double sum, double scale) { return sum + std::log(scale); });
}

Adaptation::Change FisherAdaptation::change_start() {
  metric_ = {.scale = std::vector(size_, 1.0)};
  step_size_ = 1;
  started_at_ = iteration_;
  begin_again();
  return Change::kSpareStart;
}

// When the metric can be trusted and there is time to spare, a chain tries its second initial point, and goes back if
// the first led somewhere far better. After that it makes one excursion in each series of windows.
Adaptation::Change FisherAdaptation::look_elsewhere() {
  if (size_ > kLargestExcursion || excursion_end_ > origin_ || iteration_ - origin_ < kIterationsBeforeExcursion ||
      last_window_end_ - iteration_ < kExcursionLength + kIterationsAfterExcursion) {
    return Change::kMetric;
  }
  if (std::exchange(has_spare_, false)) {
    rival_log_mass_ = log_mass();
    return change_start();
  }
  if (std::exchange(rival_log_mass_, -HUGE_VAL) > log_mass() + kDecisiveLogMass) return change_start();
  // While the density still climbs, the metric is poor and every iteration dear.
  if (earlier_levels_.variance(0) > kSettledLevelVariance * std::max(0.5 * static_cast<double>(size_), 1.0))
    return Change::kMetric;
  excursion_end_ = iteration_ + kExcursionLength;
  origin_ += kExcursionLength;
  return Change::kMetricAndBookmark;
}

// Nothing is learnt from an excursion but whether it finds a level that the chain's own mode does not have.
Adaptation::Change FisherAdaptation::explore(double log_density) {
  const double peak = std::sqrt(0.5 * static_cast<double>(size_));  // A normal's, in deviations above its mean level.
  if (escaped(log_density, peak + kDeviationsAbovePeak)) {
    begin_again();
    return Change::kMetricAndSearch;
  }
  if (iteration_ < excursion_end_) return Change::kNone;
  plan_window();
  return Change::kReturnToBookmark;
}

// The draws of the windows are thrown away, so they may take longer steps, which also brings trouble to light.
double FisherAdaptation::rejection_target() const {
  if (iteration_ <= last_window_end_) return 1 - std::pow(delta_, 1.5);
  return (1 - delta_) / caution();
}

double FisherAdaptation::step_factor(int64_t draw) const {
  return draw % kDrawsForAShortStep == kDrawsForAShortStep - 1 && caution() >= kMostCaution ? 0.5 : 1;
}

double FisherAdaptation::caution() const {
  const double watched = std::max(iteration_ - watch_from(), 1);
  return std::max(std::min(1 + kTransitionsForATrouble * troubles_ / watched, kMostCaution),
                  std::min(1 + kTransitionsForADivergence * divergences_ / watched, kMostCautionForDivergences));
}

// Robbins-Monro, with an average over the last stretch. The rejection rate grows about as the square of the step size.
void FisherAdaptation::learn_step_size(const Transition& transition) {
  if (!transition.left_support && iteration_ > watch_from()) {  // No step is short enough for a wall.
    troubles_ +=
        transition.divergent || (transition.accept_stat < kStuckAcceptance && transition.step_size < kLongestSafeStep);
    divergences_ += transition.divergent;
  }
  const double excess = (1 - transition.accept_stat) / rejection_target() - 1;
  step_size_ *= std::exp(std::max(-0.5 * excess * std::pow(++steps_ + 1, -0.7), -1.0));
  const int averaged = iteration_ - last_window_end_ - (warmup_ - last_window_end_) / 4;
  if (averaged <= 0) return;
  mean_log_step_ += (std::log(step_size_) - mean_log_step_) / averaged;
  if (iteration_ == warmup_) step_size_ = std::exp(mean_log_step_);
}

// Whether the chain has left a minor mode for a far higher one, with time left to learn about that.
bool FisherAdaptation::escaped(double log_density, double deviations) const {
  constexpr int kFewestDraws = 15;
  if (earlier_levels_.count < kFewestDraws || last_window_end_ - iteration_ < kFewestDraws) return false;
  const double variance =
      std::max(earlier_levels_.variance(0), 0.5 * static_cast<double>(size_));  // A normal's, at least.
  return log_density > earlier_levels_.mean[0] + deviations * std::sqrt(variance);
}

void FisherAdaptation::begin_again() {
  origin_ = iteration_;
  excursion_end_ = 0;
  earlier_ = window_ = Evidence(size_);
  earlier_levels_ = levels_ = Moments(1);
  troubles_ = divergences_ = 0;
  plan_window();
}

Adaptation::Change FisherAdaptation::learn(const Transition& transition) {
  if (++iteration_ <= excursion_end_) return explore(transition.log_density);
  learn_step_size(transition);
  if (iteration_ > last_window_end_) return Change::kNone;
  if (escaped(transition.log_density, kDeviationsOfAnEscape)) begin_again();
  levels_.add({&transition.log_density, 1});
  leapfrogs_ += transition.leapfrogs;
  window_.add(transition, stride_ > 0 && (window_end_ - iteration_) % stride_ == 0);
  if (iteration_ < window_end_ || !end_window()) return Change::kNone;
  steps_ = 0;
  return iteration_ - origin_ <= kLastSearch || metric_given_ ? Change::kMetricAndSearch : look_elsewhere();
}

bool FisherAdaptation::end_window() {
  Evidence evidence = std::exchange(earlier_, std::exchange(window_, Evidence(size_)));
  evidence.merge(earlier_);
  earlier_levels_ = std::exchange(levels_, Moments(1));
  const double spent = std::exchange(leapfrogs_, 0) * leapfrog_nanoseconds(metric_, gradient_nanoseconds_);
  plan_window();
  if (evidence.points.count < (metric_given_ ? kDrawsToReplaceGivenMetric : kShortestWindow)) return false;
  // A good metric makes its window cheap, and must not thereby starve the next fit.
  const double budget = kFreeFitNanoseconds + kFitShare * spent * std::min(speed_up_, kMostCreditedSpeedUp);
  MetricFit fit = fit_metric(std::move(evidence), metric_, {gradient_nanoseconds_, budget, shape_ == Shape::kDense});
  metric_ = std::move(fit.metric);
  speed_up_ = fit.speed_up;
  metric_given_ = false;
  return true;
}

void FisherAdaptation::transfer(Archive& archive) {
  Adaptation::transfer(archive);
  archive | metric_given_ | iteration_ | origin_ | window_end_ | stride_ | leapfrogs_ | speed_up_;
  archive | steps_ | mean_log_step_ | troubles_ | divergences_ | has_spare_ | started_at_ | rival_log_mass_ |
      excursion_end_;
  earlier_.transfer(archive);
  window_.transfer(archive);
  earlier_levels_.transfer(archive);
  levels_.transfer(archive);
}

}  // namespace stanchion::inference
