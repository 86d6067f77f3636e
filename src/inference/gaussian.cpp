#include "inference/gaussian.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "inference/matrix.hpp"

namespace stanchion::inference {

Vector standard_normals(size_t size, Random& random) {
  Vector values(size);
  for (double& x : values) x = random.normal();
  return values;
}

Gaussian::Draw Gaussian::draw(Random& random) const {
  Vector position = standard_normals(mean.size(), random);
  const double log_kernel = -dot(position, position) / 2;
  scale(position);
  add_scaled(position, 1, mean);
  return {std::move(position), log_kernel};
}

double Gaussian::log_density_at_mean() const {
  return -log_determinant - static_cast<double>(mean.size()) / 2 * std::log(2 * std::numbers::pi);
}

std::optional<PrecisionFactor> PrecisionFactor::of(const std::vector<Vector>& matrix, double shift) {
  Matrix shifted(matrix.size(), matrix.size());
  for (size_t i = 0; i < matrix.size(); ++i) {
    std::ranges::copy(matrix[i], shifted.column(i));
    shifted(i, i) += shift;
  }
  const std::optional<Matrix> lower = cholesky(shifted);
  if (!lower) return std::nullopt;
  PrecisionFactor factor;
  for (size_t i = 0; i < matrix.size(); ++i) {
    Vector& row = factor.rows_.emplace_back(i + 1);
    for (size_t j = 0; j <= i; ++j) row[j] = (*lower)(i, j);
  }
  return factor;
}

void PrecisionFactor::divide_by_transpose(Vector& x) const {
  for (size_t i = x.size(); i-- > 0;) {
    const double solved = x[i] / rows_[i][i];
    add_scaled(x, -solved, rows_[i]);
    x[i] = solved;
  }
}

Vector PrecisionFactor::solve(Vector right_side) const {
  for (size_t i = 0; i < rows_.size(); ++i) {
    right_side[i] = (right_side[i] - dot(rows_[i].data(), right_side.data(), i)) / rows_[i][i];
  }
  divide_by_transpose(right_side);
  return right_side;
}

Gaussian PrecisionFactor::gaussian(Vector mean) const {
  double log_determinant = 0;
  for (const Vector& row : rows_) log_determinant -= std::log(row.back());
  return {std::move(mean), [factor = *this](Vector& x) { factor.divide_by_transpose(x); }, log_determinant};
}

}  // namespace stanchion::inference
