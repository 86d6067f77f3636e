// The shape that the sampler takes the posterior to have.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "inference/matrix.hpp"

namespace stanchion::inference {

// The inverse metric, which stands for the posterior's covariance, is M M', where M is diag(scale) times:
//   kDiagonal  the identity
//   kLowRank   I + columns diag(stretch) columns', with orthonormal columns
//   kDense     columns
struct Metric {
  enum class Form { kDiagonal, kLowRank, kDense };

  Form form = Form::kDiagonal;
  std::vector<double> scale;
  Matrix columns;
  std::vector<double> stretch;

  Matrix inverse() const;
  std::vector<double> inverse_diagonal() const;
  void transfer(Archive& archive);
};

// Each takes an inverse metric, and gives nothing unless that is finite and positive definite.
std::optional<Metric> diagonal_metric(std::span<const double> inverse);
std::optional<Metric> dense_metric(const Matrix& inverse);

// The momentum p for which M' p is `whitened`.
std::vector<double> to_momentum(const Metric& metric, std::span<const double> whitened);

// The same metric, in dense form.
Metric to_dense(const Metric& metric);

}  // namespace stanchion::inference
