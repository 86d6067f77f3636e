#include "model/mixed.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "device/explanation.hpp"

namespace stanchion::model {
namespace {

// No posterior mean moves by more than about this many of its standard deviations.
constexpr double kLargestVariation = 0.05;
// A few of float32's steps. Chains that its noise has stopped would otherwise show one error at all their draws.
constexpr double kNudge = 0x1p-20;
// Far from the posterior the log density is huge, and so is its error. Only a gross one means anything there.
constexpr int kFirstPoints = 4;
constexpr double kGrossShare = 1e-3;
// Early warm-up overflows float32 for a while. Beyond that, each failure costs a gradient on the CPU for nothing.
constexpr int64_t kHarmlessRescues = 2000;
constexpr int64_t kEvaluationsForARescue = 4;

bool is_usable(const Evaluation& evaluation, size_t point_size) {
  const auto is_finite = [](double x) { return std::isfinite(x); };
  return !evaluation.rejected && is_finite(evaluation.log_density) &&
         std::all_of(evaluation.gradient, evaluation.gradient + point_size, is_finite);
}

class MixedEvaluator : public Evaluator {
 public:
  MixedEvaluator(std::unique_ptr<Evaluator> fast, std::unique_ptr<Evaluator> exact, size_t point_size)
      : fast_(std::move(fast)), exact_(std::move(exact)), gradient_(point_size) {}

  void evaluate(std::span<Evaluation> batch) override {
    fast_->evaluate(batch);
    for (Evaluation& evaluation : batch) {
      ++evaluations_;
      if (!is_usable(evaluation, gradient_.size())) {
        rescue(evaluation);
      } else if (compared_ < kFirstPoints) {
        compare(evaluation);
      }
    }
  }

 private:
  void rescue(Evaluation& evaluation) {
    exact_->evaluate({&evaluation, 1});
    rescues_ += is_usable(evaluation, gradient_.size());
    if (rescues_ <= kHarmlessRescues || rescues_ * kEvaluationsForARescue <= evaluations_) return;
    throw PrecisionRefused(fmt::format("float32 overflowed or failed a check at {} of {} points that float64 accepts",
                                       rescues_, evaluations_));
  }

  void compare(const Evaluation& evaluation) {
    ++compared_;
    Evaluation exact{evaluation.point, gradient_.data()};
    exact_->evaluate({&exact, 1});
    if (exact.rejected || !std::isfinite(exact.log_density)) {
      throw PrecisionRefused("at the start, float32 accepts a point that float64 rejects");
    }
    if (std::abs(evaluation.log_density - exact.log_density) <= 1 + kGrossShare * std::abs(exact.log_density)) return;
    throw PrecisionRefused(fmt::format("at the start, the log density is {:.6g} with float32 but {:.6g} in float64",
                                       evaluation.log_density, exact.log_density));
  }

  std::unique_ptr<Evaluator> fast_, exact_;
  std::vector<double> gradient_;
  int compared_ = 0;
  int64_t evaluations_ = 0;
  int64_t rescues_ = 0;
};

double standard_deviation(std::span<const double> values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::reduce(values.begin(), values.end()) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return std::sqrt(squares / (count - 1));
}

}  // namespace

PrecisionRefused::PrecisionRefused(const std::string& finding)
    : Error("mixed precision is refused: " + finding +
            ".\nFix: run it again with --precision float64. Centring and scaling the data may let float32 pass.") {}

MixedGradient::MixedGradient(std::unique_ptr<Gradient> fast, MakeEvaluator exact, size_t point_size)
    : Gradient(*fast), fast_(std::move(fast)), exact_(std::move(exact)), point_size_(point_size) {}

std::unique_ptr<Evaluator> MixedGradient::evaluator() const {
  return std::make_unique<MixedEvaluator>(fast_->evaluator(), exact_(), point_size_);
}

device::Explanation MixedGradient::explain(const double* point) const { return fast_->explain(point); }

std::string MixedGradient::check(std::vector<std::vector<double>> points, Evaluator& evaluator,
                                 std::string_view where) const {
  const std::unique_ptr<Evaluator> exact = exact_();
  std::vector<double> gradient(point_size_), errors;
  Random random(1, 1);
  for (std::vector<double>& point : points) {
    for (double& x : point) x *= 1 + kNudge * (2 * random.uniform() - 1);
    Evaluation found{point.data(), gradient.data()};
    Evaluation wanted = found;
    evaluator.evaluate({&found, 1});
    if (!is_usable(found, point_size_)) continue;
    exact->evaluate({&wanted, 1});
    if (!is_usable(wanted, point_size_)) throw PrecisionRefused(fmt::format("float64 rejects one of the {}", where));
    errors.push_back(found.log_density - wanted.log_density);
  }
  if (errors.size() < 2) return fmt::format("Mixed precision is unchecked, as there are too few {}.", where);
  const double variation = standard_deviation(errors);
  const std::string finding = fmt::format("at {} {}, the log density's error varies by {:.2g}, where the limit is {}",
                                          errors.size(), where, variation, kLargestVariation);
  if (!(variation <= kLargestVariation)) throw PrecisionRefused(finding + ", so the draws could be biased");
  return "Mixed precision passes: " + finding + ".";
}

}  // namespace stanchion::model
