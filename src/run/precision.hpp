// The checks of a run in mixed precision.
#pragma once

#include <array>

#include "model/mixed.hpp"
#include "run/observer.hpp"

namespace stanchion::run {

// In the order of device::Precision.
inline constexpr std::array kPrecisionNames = {"float64", "mixed"};
inline const char* name_of(device::Precision precision) { return kPrecisionNames[static_cast<size_t>(precision)]; }

// Checks the first draws after warm-up as soon as there are enough, and an even sample of the others at the end. Both
// methods throw model::PrecisionRefused. For one thread, as chains on a device are.
class PrecisionWatch {
 public:
  // `draws` are still to come, in all chains.
  PrecisionWatch(const model::MixedGradient& gradient, int64_t draws, Observer& observer);

  // The evaluator is the chains' own, between two of their batches.
  void add(std::span<const double> point, model::Evaluator& evaluator);
  void finish();

 private:
  void check();

  const model::MixedGradient& gradient_;
  Observer& observer_;
  int64_t stride_;
  int64_t seen_ = 0;
  bool has_checked_ = false;
  model::Evaluator* evaluator_ = nullptr;
  std::vector<std::vector<double>> points_;
};

}  // namespace stanchion::run
