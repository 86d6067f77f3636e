#pragma once

#include <span>
#include <vector>

namespace stanchion::inference {

// For each lag, the sum of x[i] * x[i + lag] within the consecutive series of `length` values, by Fourier transform.
std::vector<double> lagged_products(std::span<const double> series, size_t length);

}  // namespace stanchion::inference
