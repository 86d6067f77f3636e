#include "inference/metric.hpp"

#include <cmath>
#include <utility>

namespace stanchion::inference {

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
