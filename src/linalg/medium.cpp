#include "linalg/medium.hpp"

#include <algorithm>
#include <cmath>
#include <memory>

namespace stanchion::linalg {
namespace {

using Kind = TileJob::Kind;

void copy(View to, View from, int m, int n) {
  for (int j = 0; j < n; ++j) {
    if (to.row_stride == 1 && from.row_stride == 1) {
      std::copy_n(&from(0, j), m, &to(0, j));
    } else {
      for (int i = 0; i < m; ++i) to(i, j) = from(i, j);
    }
  }
}

void copy_lower(View to, View from, int n) {
  for (int j = 0; j < n; ++j) std::copy_n(&from(j, j), n - j, &to(j, j));
}

// Solving with a lower triangle is solving with an upper one, from the last column to the first.
TileJob solve_job(View x, View l, bool transposed, int m, int n) {
  if (transposed) return {Kind::Solve, m, n, 0, x, x, l.transposed()};
  const View reversed{&x(0, n - 1), 1, -x.column_stride};
  return {Kind::Solve, m, n, 0, reversed, reversed, {&l(n - 1, n - 1), -l.row_stride, -l.column_stride}};
}

int factor_block(View a, int n) {
  for (int j = 0; j < n; ++j) {
    if (!(a(j, j) > 0)) return j + 1;
    a(j, j) = std::sqrt(a(j, j));
    const double reciprocal = 1 / a(j, j);
    for (int i = j + 1; i < n; ++i) a(i, j) *= reciprocal;
    for (int k = j + 1; k < n; ++k) {
      for (int i = k; i < n; ++i) a(i, k) -= a(i, j) * a(k, j);
    }
  }
  return 0;
}

// MediumDense::pull_back, one element at a time.
void pull_back_block(View s, View l, int n) {
  for (int j = n - 1; j >= 0; --j) {
    const double reciprocal = 1 / l(j, j);
    for (int i = n - 1; i >= j; --i) {
      double rest = s(i, j);
      for (int k = j + 1; k < n; ++k) rest -= s(i, k) * l(k, j);
      s(i, j) = s(j, i) = rest * reciprocal;
    }
  }
}

}  // namespace

// A matrix of zeros, with room below it for a kernel that starts at any row. Its columns start on cache lines, an odd
// number of them apart, so that they spread over the cache's sets.
int factor_columns(TileKernel kernel, View l, int m, int n) {
  for (int j = 0; j < n; j += kTileColumns) {
    const int width = std::min(kTileColumns, n - j), end = j + width;
    if (j > 0) kernel({Kind::Subtract, m - j, width, j, l.from(j, j), l.from(j, 0), l.from(j, 0).transposed()});
    if (const int failed = factor_block(l.from(j, j), width)) return j + failed;
    kernel(solve_job(l.from(end, j), l.from(j, j), true, m - end, width));
  }
  return 0;
}

View MediumDense::padded(std::vector<double>& storage, int m, int n) {
  const int64_t stride = ((m + 2 * kRowStep - 2) / kRowStep | 1) * kRowStep;
  storage.assign(stride * n + kRowStep, 0.0);
  void* start = storage.data();
  size_t space = storage.size() * sizeof(double);
  return {static_cast<double*>(std::align(kRowStep * sizeof(double), sizeof(double), start, space)), 1, stride};
}

void MediumDense::multiply(View c, View a, View b, int m, int n, int k) {
  if (a.row_stride == 1 && c.row_stride == 1 && m >= kRowStep) {
    // The last rows overlap those before them, which spares a padded copy.
    kernel_({Kind::Assign, m - m % kRowStep, n, k, c, a, b});
    if (m % kRowStep != 0) kernel_({Kind::Assign, kRowStep, n, k, c.from(m - kRowStep, 0), a.from(m - kRowStep, 0), b});
  } else if (m > 2 * n) {
    multiply(c.transposed(), b.transposed(), a.transposed(), n, m, k);
  } else {
    const View left = padded(operand_, m, k), product = padded(result_, m, n);
    copy(left, a, m, k);
    kernel_({Kind::Assign, m, n, k, product, left, b});
    copy(c, product, m, n);
  }
}

void MediumDense::solve_on_right(View x, View l, bool transposed, int m, int n) {
  const View solution = padded(result_, m, n);
  copy(solution, x, m, n);
  kernel_(solve_job(solution, l, transposed, m, n));
  copy(x, solution, m, n);
}

int MediumDense::cholesky(View a, int n) {
  const View l = padded(result_, n, n);
  copy_lower(l, a, n);
  if (const int failed = factor_columns(kernel_, l, n, n)) return failed;
  copy_lower(a, l, n);
  return 0;
}

// Replaces the lower triangle G in `s` by the symmetric S for which S L has the same lower triangle. If G is the
// adjoint of L, then S / 2 is that of L L'. Each block of columns follows from those to its right.
void MediumDense::pull_back(View s, View l, int n) {
  for (int end = n; end > 0; end -= kTileColumns) {
    const int j = std::max(end - kTileColumns, 0), width = end - j, below = n - end;
    if (below > 0) {
      kernel_({Kind::Subtract, below, width, below, s.from(end, j), s.from(end, end), l.from(end, j)});
      kernel_(solve_job(s.from(end, j), l.from(j, j), false, below, width));
      copy(s.from(j, end).transposed(), s.from(end, j), below, width);
      double storage[kRowStep * kTileColumns];
      const View known{storage, 1, kRowStep};
      kernel_({Kind::Assign, width, width, below, known, s.from(j, end), l.from(end, j)});
      for (int k = 0; k < width; ++k) {
        for (int i = k; i < width; ++i) s(j + i, j + k) -= known(i, k);
      }
    }
    pull_back_block(s.from(j, j), l.from(j, j), width);
  }
}

// (L L')^-1 L is the upper triangular L^-T.
void MediumDense::cholesky_inverse(View l, int n) {
  const View s = padded(result_, n, n);
  for (int j = 0; j < n; ++j) s(j, j) = 1 / l(j, j);
  pull_back(s, l, n);
  copy_lower(l, s, n);
}

void MediumDense::cholesky_adjoint(View adjoint, View l, int n) {
  const View s = padded(result_, n, n);
  copy_lower(s, adjoint, n);
  pull_back(s, l, n);
  copy_lower(adjoint, s, n);
  for (int j = 0; j < n; ++j) {
    std::fill_n(&adjoint(0, j), j, 0.0);
    adjoint(j, j) *= 0.5;
  }
}

}  // namespace stanchion::linalg
