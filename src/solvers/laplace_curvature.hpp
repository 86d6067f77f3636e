// The curvature K^-1 + W of a latent Gaussian model, where W is block diagonal. K is never inverted, so it may be
// singular, and W may be indefinite.
//
// W = C S C', where C holds scaled eigenvectors and S their signs, the positive first. M = S + C' K C then has a
// factorisation L S L' exactly when the curvature is positive definite, and det(I + K W) = det(L)^2.
#pragma once

#include <cstdint>
#include <vector>

namespace stanchion::solvers {

// Matrices are stored by columns. R is (W^-1 + K)^-1, and the posterior covariance is K - K R K.
class Curvature {
 public:
  // `blocks` has n rows, and in each the row of W within its block. K must outlive the use of the factors.
  // Returns whether the curvature is positive definite. If not, the negative part of W is left out.
  bool factor(int64_t n, int64_t block_size, const double* covariance, const double* blocks);

  double half_log_determinant() const;
  // Solves (I + W K) x = y in place.
  void solve(double* y);

  void posterior_covariance(double* out);
  // Writes R. It uses up the factors, so `trace_directions` is all that may follow.
  void invert(double* r);
  // For any block diagonal H, the trace of the posterior covariance times H is the sum of u' H v over all k below
  // the block size.
  void trace_directions(int64_t k, double* u, double* v) const;

 private:
  // A column of C, which is zero outside one block.
  struct Column {
    int64_t start;  // Its block's first row.
    int64_t place;  // Within the block.
    double length;
    bool positive;
  };

  void decompose(const double* blocks);
  const double* entries(const Column& column) const { return &roots_[(column.start + column.place) * block_size_]; }
  // out = C' x, for the columns of C from `first` on.
  void project(const double* x, double* out, int64_t first) const;
  // out = C x
  void expand(const double* x, double* out) const;

  int64_t n_ = 0;
  int64_t block_size_ = 0;
  int positives_ = 0;
  int used_ = 0;  // The columns that the factors cover.
  const double* covariance_ = nullptr;
  std::vector<Column> columns_, negatives_;
  std::vector<double> roots_, factor_, expanded_, first_, second_, work_;
  std::vector<int> integer_work_;
};

// out = K x
void multiply_covariance(int64_t n, const double* covariance, const double* x, double* out);

}  // namespace stanchion::solvers
