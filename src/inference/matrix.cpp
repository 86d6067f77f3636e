#include "inference/matrix.hpp"

#include <algorithm>
#include <cmath>

namespace stanchion::inference {

void Matrix::append(const double* values) {
  values_.resize(++columns_ * blocks_for(rows_));
  std::copy_n(values, rows_, column(columns_ - 1));
}

void Matrix::transfer(Archive& archive) {
  archive | rows_ | columns_;
  values_.resize(columns_ * blocks_for(rows_));
  archive.transfer(values_.data(), values_.size() * sizeof(Block));
}

Matrix identity(size_t size) {
  Matrix result(size, size);
  for (size_t i = 0; i < size; ++i) result(i, i) = 1;
  return result;
}

Matrix transpose(const Matrix& a) {
  Matrix result(a.columns(), a.rows());
  for (size_t i = 0; i < a.rows(); ++i) {
    for (size_t j = 0; j < a.columns(); ++j) result(j, i) = a(i, j);
  }
  return result;
}

Matrix product(const Matrix& a, const Matrix& b) {
  Matrix result(a.rows(), b.columns());
  for (size_t j = 0; j < b.columns(); ++j) add_combination(a.view(), b.column(j), result.column(j));
  return result;
}

Matrix cross_product(const Matrix& a, const Matrix& b) {
  Matrix result(a.columns(), b.columns());
  for (size_t j = 0; j < b.columns(); ++j) project(a.view(), b.column(j), result.column(j));
  return result;
}

// Gram-Schmidt, twice over for accuracy.
Matrix orthonormalize(const Matrix& a) {
  constexpr double kLeastNewShare = 1e-10;
  const size_t size = a.rows();
  Matrix basis(size, 0);
  Matrix scratch(size, 1);
  double* rest = scratch.column(0);
  std::vector<double> weights(a.columns());
  for (size_t j = 0; j < a.columns(); ++j) {
    std::copy_n(a.column(j), size, rest);
    for (int pass = 0; pass < 2; ++pass) {
      project(basis.view(), rest, weights.data());
      for (double& weight : weights) weight = -weight;
      add_combination(basis.view(), weights.data(), rest);
    }
    const double length = std::sqrt(dot(rest, rest, size));
    if (!(length > kLeastNewShare * std::sqrt(dot(a.column(j), a.column(j), size)))) continue;
    for (size_t i = 0; i < size; ++i) rest[i] /= length;
    basis.append(rest);
  }
  return basis;
}

}  // namespace stanchion::inference
