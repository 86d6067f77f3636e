// The search for a mode, which `optimize` and `laplace` share.
#pragma once

#include "run/target.hpp"

namespace stanchion::run {

inline constexpr double kGradientsInASearch = 200;  // A guess, for weighing a device's start-up.

// From the target's initial point. Writes the last point, or all of them, even if it then throws Interrupted.
inference::Optimum find_mode(Target& target, Target::Probe& probe, const inference::OptimizerOptions& options,
                             bool save_iterations, Output& output);

}  // namespace stanchion::run
