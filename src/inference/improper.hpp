// Signs that a posterior has no finite integral.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "inference/adaptation.hpp"
#include "inference/ridge.hpp"

namespace stanchion::inference {

// No scale is taken to be larger than this. Its square is still far from overflow.
constexpr double kRunaway = 1e100;

[[noreturn]] void fail_as_improper(const std::string& symptom);

// In a direction where the density does not fall, each new metric lets the chain go further, which widens the next.
class RunawayWatch {
 public:
  RunawayWatch(size_t size, int warmup) : warmup_(warmup), points_(size), gradients_(size) {}

  // Takes each warm-up transition, counted from 1. Throws Error.
  void observe(int64_t iteration, const Transition& transition);
  // After the last warm-up transition: where to look for a ridge, if the chain has moved like one that is on it.
  std::optional<RidgeLead> ridge_lead(std::span<const double> point, const Metric& metric) const;
  void transfer(Archive& archive);

 private:
  int warmup_;
  Moments points_;  // Over the end of the warm-up.
  Moments gradients_;
};

}  // namespace stanchion::inference
