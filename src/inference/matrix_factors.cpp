// The part of matrix.hpp that needs Eigen, which is slow to compile.
#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

#include "inference/matrix.hpp"

namespace stanchion::inference {
namespace {

Eigen::MatrixXd to_eigen(const Matrix& a) {
  Eigen::MatrixXd result(a.rows(), a.columns());
  for (Eigen::Index j = 0; j < result.cols(); ++j) std::copy_n(a.column(j), a.rows(), &result(0, j));
  return result;
}

Matrix from_eigen(const Eigen::MatrixXd& a) {
  Matrix result(a.rows(), a.cols());
  for (Eigen::Index j = 0; j < a.cols(); ++j) std::copy_n(&a(0, j), a.rows(), result.column(j));
  return result;
}

}  // namespace

std::optional<Matrix> cholesky(const Matrix& a) {
  const Eigen::LLT<Eigen::MatrixXd> factors(to_eigen(a));
  const Eigen::MatrixXd lower = factors.matrixL();
  if (factors.info() != Eigen::Success || !lower.allFinite()) return std::nullopt;
  return from_eigen(lower);
}

// With b = L L', the inverse of S is L (L' a L)^(-1/2) L'.
std::optional<Matrix> geometric_mean_axes(const Matrix& a, const Matrix& b) {
  const std::optional<Matrix> lower = cholesky(b);
  if (!lower) return std::nullopt;
  Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(to_eigen(cross_product(*lower, product(a, *lower))));
  if (solver.info() != Eigen::Success || !(solver.eigenvalues()[0] > 0)) return std::nullopt;
  Matrix root = product(*lower, from_eigen(solver.eigenvectors()));
  for (size_t j = 0; j < root.columns(); ++j) {
    const double factor = std::pow(solver.eigenvalues()[static_cast<Eigen::Index>(j)], -0.25);
    for (size_t i = 0; i < root.rows(); ++i) root(i, j) *= factor;
  }
  solver.compute(to_eigen(product(root, transpose(root))));
  if (solver.info() != Eigen::Success) return std::nullopt;
  return from_eigen(solver.eigenvectors());
}

}  // namespace stanchion::inference
