// The search for a straight line along which the density stays level for ever.
#pragma once

#include "inference/density.hpp"

namespace stanchion::inference {

// A line that is level for so many of its own widths is as long as float64 can tell.
constexpr double kEndlessRidge = 1e14;

// Where a chain has been wandering.
struct RidgeLead {
  Vector position;
  Vector heading;  // Roughly along the ridge, if there is one.
  Vector widths;   // How far each coordinate can move alone.
};

// Throws Error if it finds such a line through the position. It takes at most a few thousand gradients.
void follow_ridge(const Density& density, const RidgeLead& lead);

}  // namespace stanchion::inference
