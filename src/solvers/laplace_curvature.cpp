#include "solvers/laplace_curvature.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <numeric>

#include "linalg/lapack.hpp"
#include "solvers/solver.hpp"

namespace stanchion::solvers {
namespace {

using linalg::lapack;

// A zero eigenvalue is raised to this, which changes no result and lets `trace_directions` divide by it.
constexpr double kLeastEigenvalue = 1e-60;
// Relative to a block's largest, a negative eigenvalue this small is a rounded zero.
constexpr double kRoundedZero = 1e-14;

void add_scaled(int64_t n, double scale, const double* __restrict x, double* __restrict out) {
  for (int64_t i = 0; i < n; ++i) out[i] += scale * x[i];
}

}  // namespace

void multiply_covariance(int64_t n, const double* covariance, const double* x, double* out) {
  const Eigen::Map<const Eigen::MatrixXd> k(covariance, n, n);
  Eigen::VectorXd::Map(out, n).noalias() = k.selfadjointView<Eigen::Lower>() * Eigen::VectorXd::Map(x, n);
}

void Curvature::decompose(const double* blocks) {
  const int m = static_cast<int>(block_size_);
  roots_.resize(n_ * m);
  work_.resize(1 + 6 * block_size_ + 2 * block_size_ * m);
  integer_work_.resize(3 + 5 * block_size_);
  columns_.clear();
  negatives_.clear();
  double* values = first_.data();
  for (int64_t start = 0; start < n_; start += m) {
    double* vectors = &roots_[start * m];
    if (m == 1) {
      values[0] = blocks[start];
      vectors[0] = 1;
    } else {
      for (int64_t k = 0; k < m; ++k) std::copy_n(blocks + k * n_ + start, m, vectors + k * m);
      int info = 0;
      lapack().dsyevd("V", "L", m, vectors, m, values, work_.data(), static_cast<int>(work_.size()),
                      integer_work_.data(), static_cast<int>(integer_work_.size()), info, 1, 1);
      if (info != 0) reject("the Hessian of the likelihood has no eigendecomposition");
    }
    for (int64_t k = 0; k < m; ++k) {
      const bool positive = values[k] >= -std::max(kRoundedZero * values[m - 1], kLeastEigenvalue);
      const double length = std::sqrt(std::max(positive ? values[k] : -values[k], kLeastEigenvalue));
      for (int64_t i = 0; i < m; ++i) vectors[k * m + i] *= length;
      (positive ? columns_ : negatives_).push_back({start, k, length, positive});
    }
  }
  positives_ = static_cast<int>(columns_.size());
  columns_.insert(columns_.end(), negatives_.begin(), negatives_.end());
}

void Curvature::project(const double* x, double* out, int64_t first) const {
  if (block_size_ == 1 && negatives_.empty()) {
    for (int64_t j = first; j < n_; ++j) out[j] = roots_[j] * x[j];
    return;
  }
  for (int64_t j = first; j < n_; ++j) {
    const double* column = entries(columns_[j]);
    out[j] = std::inner_product(column, column + block_size_, x + columns_[j].start, 0.0);
  }
}

void Curvature::expand(const double* x, double* out) const {
  if (block_size_ == 1 && negatives_.empty()) return project(x, out, 0);
  std::fill_n(out, n_, 0.0);
  for (int64_t j = 0; j < used_; ++j) add_scaled(block_size_, x[j], entries(columns_[j]), out + columns_[j].start);
}

bool Curvature::factor(int64_t n, int64_t block_size, const double* covariance, const double* blocks) {
  n_ = n;
  block_size_ = block_size;
  covariance_ = covariance;
  first_.resize(n);
  second_.resize(n);
  factor_.resize(n * n);
  decompose(blocks);
  for (int64_t j = 0; j < n; ++j) {
    const Column& column = columns_[j];
    const int64_t top = negatives_.empty() ? column.start : 0;  // The first row that the lower triangle needs.
    std::fill(first_.begin() + top, first_.end(), 0.0);
    for (int64_t k = 0; k < block_size; ++k)
      add_scaled(n - top, entries(column)[k], covariance + (column.start + k) * n + top, &first_[top]);
    project(first_.data(), &factor_[j * n], j);
    factor_[j * n + j] += column.positive ? 1 : -1;
  }

  const int size = static_cast<int>(n);
  const auto cholesky = [&](int first, int count) {
    int info = 0;
    if (count > 0) lapack().dpotrf("L", count, &factor_[first * (n + 1)], size, info, 1);
    // Not every LAPACK reports a NaN pivot.
    return info == 0 && (count == 0 || std::isfinite(factor_[(first + count - 1) * (n + 1)]));
  };
  if (!cholesky(0, positives_)) reject("the covariance matrix is not finite and positive semidefinite");
  used_ = positives_;
  const int rest = size - positives_;
  if (rest == 0) return true;
  double* below = &factor_[positives_];
  lapack().dtrsm("R", "L", "T", "N", rest, positives_, 1.0, factor_.data(), size, below, size, 1, 1, 1, 1);
  lapack().dgemm("N", "T", rest, rest, positives_, 1.0, below, size, below, size, -1.0, below + positives_ * n, size, 1,
                 1);
  if (cholesky(positives_, rest)) used_ = size;
  return used_ == size;
}

double Curvature::half_log_determinant() const {
  double sum = 0;
  for (int64_t j = 0; j < n_; ++j) sum += std::log(factor_[j * (n_ + 1)]);
  return sum;
}

void Curvature::solve(double* y) {
  const int size = static_cast<int>(n_);
  multiply_covariance(n_, covariance_, y, first_.data());
  project(first_.data(), second_.data(), 0);
  lapack().dtrsv("L", "N", "N", used_, factor_.data(), size, second_.data(), 1, 1, 1, 1);
  for (int j = positives_; j < used_; ++j) second_[j] = -second_[j];
  lapack().dtrsv("L", "T", "N", used_, factor_.data(), size, second_.data(), 1, 1, 1, 1);
  expand(second_.data(), first_.data());
  add_scaled(n_, -1, first_.data(), y);
}

// K - Y' S Y, where Y = L^-1 C' K.
void Curvature::posterior_covariance(double* out) {
  const int size = static_cast<int>(n_);
  expanded_.resize(n_ * n_);
  double* y = expanded_.data();
  for (int64_t j = 0; j < n_; ++j) project(covariance_ + j * n_, y + j * n_, 0);
  lapack().dtrsm("L", "L", "N", "N", size, size, 1.0, factor_.data(), size, y, size, 1, 1, 1, 1);
  std::copy_n(covariance_, n_ * n_, out);
  lapack().dgemm("T", "N", size, size, positives_, -1.0, y, size, y, size, 1.0, out, size, 1, 1);
  y += positives_;
  lapack().dgemm("T", "N", size, size, size - positives_, 1.0, y, size, y, size, 1.0, out, size, 1, 1);
}

void Curvature::invert(double* r) {
  const int size = static_cast<int>(n_);
  double* inverse = r;  // Of M.
  if (negatives_.empty()) {
    int info = 0;
    inverse = factor_.data();
    lapack().dpotri("L", size, inverse, size, info, 1);
    for (int64_t j = 0; j < n_; ++j) {
      for (int64_t i = 0; i < j; ++i) inverse[j * n_ + i] = inverse[i * n_ + j];
    }
  } else {
    std::fill_n(inverse, n_ * n_, 0.0);
    for (int64_t j = 0; j < n_; ++j) inverse[j * (n_ + 1)] = 1;
    lapack().dtrsm("L", "L", "N", "N", size, size, 1.0, factor_.data(), size, inverse, size, 1, 1, 1, 1);
    for (int64_t j = 0; j < n_; ++j) {
      for (int64_t i = positives_; i < n_; ++i) inverse[j * n_ + i] = -inverse[j * n_ + i];
    }
    lapack().dtrsm("L", "L", "T", "N", size, size, 1.0, factor_.data(), size, inverse, size, 1, 1, 1, 1);
  }
  expanded_.resize(n_ * n_);  // C M^-1
  for (int64_t j = 0; j < n_; ++j) expand(inverse + j * n_, &expanded_[j * n_]);
  std::fill_n(r, n_ * n_, 0.0);
  for (int64_t j = 0; j < n_; ++j) {
    for (int64_t k = 0; k < block_size_; ++k)
      add_scaled(n_, entries(columns_[j])[k], &expanded_[j * n_], r + (columns_[j].start + k) * n_);
  }
}

// The posterior covariance times C is K C M^-1 S, which needs no product of full matrices and has no cancellation.
void Curvature::trace_directions(int64_t k, double* u, double* v) const {
  for (int64_t j = 0; j < n_; ++j) {
    const Column& column = columns_[j];
    if (column.place != k) continue;
    for (int64_t i = 0; i < block_size_; ++i) {
      const double* row = covariance_ + (column.start + i) * n_;
      const double product = std::transform_reduce(row, row + n_, &expanded_[j * n_], 0.0);
      u[column.start + i] = entries(column)[i] / column.length;
      v[column.start + i] = (column.positive ? product : -product) / column.length;
    }
  }
}

}  // namespace stanchion::solvers
