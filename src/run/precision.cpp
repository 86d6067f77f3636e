#include "run/precision.hpp"

#include <algorithm>
#include <utility>

namespace stanchion::run {
namespace {

constexpr auto kPoints = static_cast<int64_t>(model::MixedGradient::kPointsInACheck);

}  // namespace

// Chains may take turns, so a stride that their number divides would see only one of them. An odd one rarely is.
PrecisionWatch::PrecisionWatch(const model::MixedGradient& gradient, int64_t draws, Observer& observer)
    : gradient_(gradient), observer_(observer), stride_(std::max<int64_t>(draws - kPoints, 0) / kPoints | 1) {}

void PrecisionWatch::add(std::span<const double> point, model::Evaluator& evaluator) {
  evaluator_ = &evaluator;
  ++seen_;
  if (has_checked_ && seen_ % stride_ != 0) return;
  points_.emplace_back(point.begin(), point.end());
  if (seen_ == kPoints) check();
}

void PrecisionWatch::finish() {
  if (has_checked_ ? points_.size() > 1 : seen_ > 0) check();
}

void PrecisionWatch::check() {
  observer_.message(Topic::kResult, gradient_.check(std::exchange(points_, {}), *evaluator_,
                                                    has_checked_ ? "draws from the whole run" : "draws after warm-up"));
  has_checked_ = true;
}

}  // namespace stanchion::run
