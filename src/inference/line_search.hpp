#pragma once

#include <optional>

#include "inference/density.hpp"

namespace stanchion::inference {

// A point uphill along `direction` that meets the strong Wolfe conditions, or failing that one that is enough higher.
// Nothing if there is neither. `step` is the first multiple of the direction to try.
std::optional<Point> search_line(const Density& density, const Point& start, const Vector& direction, double step);

}  // namespace stanchion::inference
