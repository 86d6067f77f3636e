#include "inference/metric.hpp"

#include <cmath>
#include <utility>

namespace stanchion::inference {
namespace {

// Replaces x by the solution of a' y = x. Gaussian elimination, which has nothing to do if `a` is lower triangular.
void solve_transposed(Matrix a, std::vector<double>& x) {
  const size_t size = x.size();
  for (size_t k = 0; k < size; ++k) {
    size_t pivot = k;
    for (size_t j = k + 1; j < size; ++j) pivot = std::abs(a(k, j)) > std::abs(a(k, pivot)) ? j : pivot;
    for (size_t i = k; i < size; ++i) std::swap(a(i, k), a(i, pivot));
    std::swap(x[k], x[pivot]);
    for (size_t j = k + 1; j < size; ++j) {
      const double factor = a(k, j) / a(k, k);
      for (size_t i = k; factor != 0 && i < size; ++i) a(i, j) -= factor * a(i, k);
      x[j] -= factor * x[k];
    }
  }
  for (size_t k = size; k-- > 0;) x[k] = (x[k] - dot(a.column(k) + k + 1, x.data() + k + 1, size - k - 1)) / a(k, k);
}

}  // namespace

Matrix Metric::inverse() const {
  Matrix factor = to_dense(*this).columns;
  for (size_t j = 0; j < scale.size(); ++j) {
    for (size_t i = 0; i < scale.size(); ++i) factor(i, j) *= scale[i];
  }
  return product(factor, transpose(factor));
}

std::vector<double> Metric::inverse_diagonal() const {
  std::vector<double> diagonal(scale.size(), form == Form::kDense ? 0 : 1);
  for (size_t j = 0; j < columns.columns(); ++j) {
    const double weight = form == Form::kDense ? 1 : stretch[j] * (2 + stretch[j]);
    for (size_t i = 0; i < scale.size(); ++i) diagonal[i] += weight * columns(i, j) * columns(i, j);
  }
  for (size_t i = 0; i < scale.size(); ++i) diagonal[i] *= scale[i] * scale[i];
  return diagonal;
}

void Metric::transfer(Archive& archive) {
  archive.transfer(&form, sizeof form) | scale | stretch;
  columns.transfer(archive);
}

std::optional<Metric> diagonal_metric(std::span<const double> inverse) {
  Metric metric;
  for (const double variance : inverse) {
    if (!std::isfinite(variance) || variance <= 0) return std::nullopt;
    metric.scale.push_back(std::sqrt(variance));
  }
  return metric;
}

std::optional<Metric> dense_metric(const Matrix& inverse) {
  std::optional<Matrix> lower = cholesky(inverse);
  if (!lower) return std::nullopt;
  return Metric{Metric::Form::kDense, std::vector(inverse.rows(), 1.0), std::move(*lower)};
}

std::vector<double> to_momentum(const Metric& metric, std::span<const double> whitened) {
  std::vector<double> momentum(whitened.begin(), whitened.end());
  if (metric.form == Metric::Form::kDense) solve_transposed(metric.columns, momentum);
  for (size_t j = 0; metric.form == Metric::Form::kLowRank && j < metric.stretch.size(); ++j) {
    const double* axis = metric.columns.column(j);
    const double weight = dot(axis, whitened.data(), whitened.size()) * metric.stretch[j] / (1 + metric.stretch[j]);
    for (size_t i = 0; i < momentum.size(); ++i) momentum[i] -= weight * axis[i];
  }
  for (size_t i = 0; i < momentum.size(); ++i) momentum[i] /= metric.scale[i];
  return momentum;
}

Metric to_dense(const Metric& metric) {
  if (metric.form == Metric::Form::kDense) return metric;
  const size_t size = metric.scale.size();
  Matrix factor = identity(size);
  std::vector<double> weights(metric.stretch.size());
  for (size_t i = 0; i < size; ++i) {
    for (size_t j = 0; j < weights.size(); ++j) weights[j] = metric.stretch[j] * metric.columns(i, j);
    add_combination(metric.columns.view(), weights.data(), factor.column(i));
  }
  return {Metric::Form::kDense, metric.scale, std::move(factor)};
}

}  // namespace stanchion::inference
