// The ranges of the options, for every interface. Each method checks its own before it starts.
#pragma once

#include "run/methods.hpp"
#include "run/sample.hpp"

namespace stanchion::run {

inline constexpr int kMostChains = 10'000;
inline constexpr int kMostHistory = 10'000;
inline constexpr int kDeepestTree = 30;

// Each throws Error, in words that fit any spelling of the option.
void validate(const RunOptions& options, int strands);
void validate(const MethodOptions& options, int strands = 1);
void validate(const SampleOptions& options);
void validate(const OptimizeOptions& options);
void validate(const LaplaceOptions& options);
void validate(const PathfinderOptions& options);
void validate(const VariationalOptions& options);
void validate(const GradientTestOptions& options);

}  // namespace stanchion::run
