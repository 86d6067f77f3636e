#include "linalg/small_eigen.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>

#ifdef __x86_64__
#define WIDEST_SIMD __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define WIDEST_SIMD
#endif

namespace stanchion::linalg {
namespace {

constexpr int kWidth = 8;
constexpr double kLeastSafeSquare = 1e-280;  // The matrix is scaled to about 1.
constexpr int kMostSweeps = 60;              // For one eigenvalue; two or three are usual.

using Column = std::array<double, kLargestSmallEigen>;

// Columns are padded with zeros to whole vectors.
struct Padded {
  double* values;
  int stride;

  double* operator[](int j) const { return values + ptrdiff_t{j} * stride; }
};

[[gnu::always_inline]] inline void add_multiple(double* __restrict sum, double weight, const double* __restrict column,
                                                int first, int end) {
  for (int block = first; block < end; block += kWidth) {
    for (int i = 0; i < kWidth; ++i) sum[block + i] += weight * column[block + i];
  }
}

[[gnu::always_inline]] inline void rotate(double* __restrict left, double* __restrict right, double cosine, double sine,
                                          int end) {
  for (int block = 0; block < end; block += kWidth) {
    for (int i = 0; i < kWidth; ++i) {
      const double x = left[block + i], y = right[block + i];
      left[block + i] = cosine * x - sine * y;
      right[block + i] = sine * x + cosine * y;
    }
  }
}

// By Householder reflections, which also multiply q. off[k] joins k and k + 1.
WIDEST_SIMD void tridiagonalize(Padded a, Padded q, int n, Column& diagonal, Column& off) {
  for (int k = 0; k < n; ++k) {
    diagonal[k] = a[k][k];
    off[k] = k + 1 < n ? a[k][k + 1] : 0;
    double below = 0;
    for (int i = k + 2; i < n; ++i) below += a[k][i] * a[k][i];
    if (below < kLeastSafeSquare) continue;
    alignas(64) Column v{}, w{}, y{};
    std::copy(a[k] + k + 1, a[k] + n, v.begin() + k + 1);
    off[k] = -std::copysign(std::sqrt(below + off[k] * off[k]), off[k]);
    v[k + 1] -= off[k];
    const double weight = -1 / (off[k] * v[k + 1]);
    const int first = (k + 1) / kWidth * kWidth;
    for (int j = k + 1; j < n; ++j) {
      add_multiple(w.data(), weight * v[j], a[j], first, a.stride);
      add_multiple(y.data(), weight * v[j], q[j], 0, q.stride);
    }
    const double along = std::inner_product(v.begin() + k + 1, v.begin() + n, w.begin() + k + 1, 0.0);
    add_multiple(w.data(), -0.5 * weight * along, v.data(), first, a.stride);
    for (int j = k + 1; j < n; ++j) {
      add_multiple(a[j], -w[j], v.data(), first, a.stride);
      add_multiple(a[j], -v[j], w.data(), first, a.stride);
      add_multiple(q[j], -v[j], y.data(), 0, q.stride);
    }
  }
}

// One implicit QL step with Wilkinson's shift, on the rows from `top` to `bottom`.
WIDEST_SIMD void sweep(Column& diagonal, Column& off, Padded q, int top, int bottom) {
  const double gap = (diagonal[top + 1] - diagonal[top]) / (2 * off[top]);
  double pivot = diagonal[bottom] - diagonal[top] + off[top] / (gap + std::copysign(std::sqrt(gap * gap + 1), gap));
  double sine = 1, cosine = 1, moved = 0;
  for (int i = bottom - 1; i >= top; --i) {
    const double bulge = sine * off[i], kept = cosine * off[i];
    const double square = bulge * bulge + pivot * pivot;
    const double length = square > kLeastSafeSquare ? std::sqrt(square) : std::hypot(bulge, pivot);
    off[i + 1] = length;
    if (length == 0) {  // The matrix has split here.
      diagonal[i + 1] -= moved;
      off[bottom] = 0;
      return;
    }
    sine = bulge / length;
    cosine = pivot / length;
    const double lower = diagonal[i + 1] - moved;
    const double mixed = (diagonal[i] - lower) * sine + 2 * kept * cosine;
    moved = sine * mixed;
    diagonal[i + 1] = lower + moved;
    pivot = cosine * mixed - kept;
    rotate(q[i], q[i + 1], cosine, sine, q.stride);
  }
  diagonal[top] -= moved;
  off[top] = pivot;
  off[bottom] = 0;
}

bool diagonalize(Column& diagonal, Column& off, Padded q, int n) {
  const auto negligible = [&](int i) {
    return off[i] * off[i] < kLeastSafeSquare ||
           std::abs(off[i]) <=
               std::numeric_limits<double>::epsilon() / 2 * (std::abs(diagonal[i]) + std::abs(diagonal[i + 1]));
  };
  for (int top = 0; top + 1 < n; ++top) {
    for (int sweeps = 0; !negligible(top); ++sweeps) {
      if (sweeps == kMostSweeps) return false;
      int bottom = top + 1;
      while (bottom + 1 < n && !negligible(bottom)) ++bottom;
      sweep(diagonal, off, q, top, bottom);
    }
  }
  return true;
}

}  // namespace

bool small_symmetric_eigen(const double* a, int n, double* values, double* vectors, std::vector<double>& work) {
  const int stride = (n + kWidth - 1) / kWidth * kWidth;
  work.assign(size_t{2} * n * stride + kWidth, 0);
  double* aligned = work.data() + -(reinterpret_cast<uintptr_t>(work.data()) / sizeof(double)) % kWidth;
  const Padded scaled{aligned, stride};
  const Padded q{scaled[n], vectors ? stride : 0};
  double largest = std::numeric_limits<double>::min();
  for (int j = 0; j < n; ++j) {
    for (int i = j; i < n; ++i) largest = std::max(largest, std::abs(a[i + j * n]));
  }
  const double unit = std::ldexp(1.0, std::ilogb(largest)), reciprocal = 1 / unit;
  for (int j = 0; j < n; ++j) {
    for (int i = j; i < n; ++i) scaled[j][i] = scaled[i][j] = a[i + j * n] * reciprocal;
    q[j][j] = 1;
  }
  Column diagonal, off;
  tridiagonalize(scaled, q, n, diagonal, off);
  if (!diagonalize(diagonal, off, q, n)) return false;
  std::array<int, kLargestSmallEigen> order;
  std::iota(order.begin(), order.begin() + n, 0);
  std::sort(order.begin(), order.begin() + n,
            [&](int i, int j) { return std::pair(diagonal[i], i) < std::pair(diagonal[j], j); });
  for (int j = 0; j < n; ++j) {
    values[j] = diagonal[order[j]] * unit;
    if (vectors) std::copy_n(q[order[j]], n, vectors + ptrdiff_t{j} * n);
  }
  return true;
}

}  // namespace stanchion::linalg
