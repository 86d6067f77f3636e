// The small dense algebra inside implicit solvers. Matrices are square and stored by rows.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <span>

namespace stanchion::solvers {

// Allocates only when the size changes.
class DenseAlgebra {
 public:
  DenseAlgebra();
  ~DenseAlgebra();

  // Rows of `matrix` are `stride` apart. False if the inverse is not finite.
  bool invert(int64_t n, const double* matrix, int64_t stride, double* inverse);
  // The orthogonal projection whose product with `matrix` is zero, of the greatest rank.
  void left_null_projection(int64_t n, const double* matrix, int64_t stride, double* projection);

 private:
  struct Factorizations;
  std::unique_ptr<Factorizations> factorizations_;
};

// The largest magnitude; infinite if any is NaN.
inline double max_norm(std::span<const double> values) {
  double largest = 0;
  bool has_nan = false;
  for (const double value : values) {
    largest = std::max(largest, std::abs(value));
    has_nan |= std::isnan(value);
  }
  return has_nan ? INFINITY : largest;
}

// Rows with sensitivities are padded to a multiple of this, so that loops over them have no remainder.
inline constexpr int64_t kLanes = 4;

// out += a * b, where b and out have n rows of `width`, and the rows of a are `stride` apart.
inline void add_product(int64_t n, int64_t width, const double* a, int64_t stride, const double* __restrict b,
                        double* __restrict out) {
  for (int64_t i = 0; i < n; ++i, a += stride, out += width) {
    int64_t j = 0;
    for (; j + kLanes <= width; j += kLanes) {
      double sum[kLanes] = {};
      for (int64_t k = 0; k < n; ++k) {
#pragma GCC unroll kLanes
        for (int lane = 0; lane < kLanes; ++lane) sum[lane] += a[k] * b[k * width + j + lane];
      }
#pragma GCC unroll kLanes
      for (int lane = 0; lane < kLanes; ++lane) out[j + lane] += sum[lane];
    }
    for (; j < width; ++j) {
      for (int64_t k = 0; k < n; ++k) out[j] += a[k] * b[k * width + j];
    }
  }
}

}  // namespace stanchion::solvers
