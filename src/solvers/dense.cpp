#include "solvers/dense.hpp"

#include <Eigen/LU>
#include <Eigen/QR>

namespace stanchion::solvers {
namespace {

using Rows = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using StridedRows = Eigen::Map<const Rows, 0, Eigen::OuterStride<>>;

}  // namespace

struct DenseAlgebra::Factorizations {
  Eigen::PartialPivLU<Eigen::MatrixXd> lu;
  Eigen::ColPivHouseholderQR<Eigen::MatrixXd> qr;
  Eigen::MatrixXd result;
  Eigen::VectorXd workspace;
};

DenseAlgebra::DenseAlgebra() : factorizations_(std::make_unique<Factorizations>()) {}
DenseAlgebra::~DenseAlgebra() = default;

bool DenseAlgebra::invert(int64_t n, const double* matrix, int64_t stride, double* inverse) {
  auto& [lu, qr, result, workspace] = *factorizations_;
  lu.compute(StridedRows(matrix, n, n, Eigen::OuterStride<>(stride)));
  result = lu.inverse();
  Eigen::Map<Rows>(inverse, n, n) = result;
  return result.allFinite();
}

void DenseAlgebra::left_null_projection(int64_t n, const double* matrix, int64_t stride, double* projection) {
  auto& [lu, qr, result, workspace] = *factorizations_;
  qr.compute(StridedRows(matrix, n, n, Eigen::OuterStride<>(stride)));
  qr.householderQ().evalTo(result, workspace);
  const auto basis = result.rightCols(n - qr.rank());
  Eigen::Map<Rows>(projection, n, n) = basis.lazyProduct(basis.transpose());
}

}  // namespace stanchion::solvers
