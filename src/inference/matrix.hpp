// The dense algebra behind a metric. Results depend on neither the processor nor the number of threads.
#pragma once

#include <optional>
#include <vector>

#include "inference/archive.hpp"
#include "inference/kernels.hpp"

namespace stanchion::inference {

// Column after column, each padded with zeros to whole blocks.
class Matrix {
 public:
  Matrix() = default;
  Matrix(size_t rows, size_t columns) : rows_(rows), columns_(columns), values_(blocks_for(rows) * columns) {}

  size_t rows() const { return rows_; }
  size_t columns() const { return columns_; }
  double* column(size_t j) { return coordinates(values_.data() + j * blocks_for(rows_)); }
  const double* column(size_t j) const { return coordinates(values_.data() + j * blocks_for(rows_)); }
  double& operator()(size_t i, size_t j) { return column(j)[i]; }
  double operator()(size_t i, size_t j) const { return column(j)[i]; }
  Columns view() const { return {values_.data(), blocks_for(rows_), columns_}; }

  void append(const double* values);
  void transfer(Archive& archive);

 private:
  size_t rows_ = 0;
  size_t columns_ = 0;
  std::vector<Block> values_;
};

Matrix identity(size_t size);
Matrix transpose(const Matrix& a);
Matrix product(const Matrix& a, const Matrix& b);
Matrix cross_product(const Matrix& a, const Matrix& b);  // a' b

// An orthonormal basis of the columns, without those that add nothing to the ones before.
Matrix orthonormalize(const Matrix& a);

// The lower factor. Nothing unless `a` is positive definite.
std::optional<Matrix> cholesky(const Matrix& a);

// The eigenvectors of the positive definite S with S b S = a. Nothing if rounding hides it.
std::optional<Matrix> geometric_mean_axes(const Matrix& a, const Matrix& b);

}  // namespace stanchion::inference
