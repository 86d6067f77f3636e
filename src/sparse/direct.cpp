#include "sparse/direct.hpp"

#include <Eigen/OrderingMethods>
#include <Eigen/SparseLU>
#include <algorithm>
#include <optional>

#include "sparse/cholesky.hpp"

namespace stanchion::sparse {

// The rows are read as Eigen's columns, so what is factored is the transpose, scaled on both sides.
struct Factors::State {
  using SparseMatrix = Eigen::SparseMatrix<double>;

  void take(const HostMatrix& source) {
    const bool same = matrix.rows() == source.rows && matrix.nonZeros() == std::ssize(source.indices) &&
                      std::equal(source.starts.begin(), source.starts.end(), matrix.outerIndexPtr()) &&
                      std::equal(source.indices.begin(), source.indices.end(), matrix.innerIndexPtr());
    if (!same) {
      matrix.resize(source.rows, source.rows);
      matrix.resizeNonZeros(std::ssize(source.indices));
      std::ranges::copy(source.starts, matrix.outerIndexPtr());
      std::ranges::copy(source.indices, matrix.innerIndexPtr());
      cholesky.reset();
      lu.reset();
    }
    std::ranges::copy(source.values, matrix.valuePtr());
    row_scales.setOnes(source.rows);
    column_scales.setOnes(source.rows);
  }

  void for_entries(const auto& visit) {
    for (int row = 0; row < matrix.cols(); ++row) {
      for (SparseMatrix::InnerIterator entry(matrix, row); entry; ++entry) visit(row, entry.index(), entry.valueRef());
    }
  }

  // Takes the largest entry of each row and column towards 1, and keeps symmetry.
  void equilibrate() {
    work.setZero(matrix.rows());
    other.setZero(matrix.rows());
    for_entries([&](int row, int column, double value) {
      work[row] = std::max(work[row], std::abs(value));
      other[column] = std::max(other[column], std::abs(value));
    });
    for (Eigen::VectorXd* scales : {&work, &other}) {
      for (double& scale : *scales) scale = scale > 0 ? 1 / std::sqrt(scale) : 1;
    }
    for_entries([&](int row, int column, double& value) { value = value * work[row] * other[column]; });
    row_scales.array() *= work.array();
    column_scales.array() *= other.array();
  }

  bool try_cholesky(const HostMatrix& pattern) {
    if (!cholesky) {
      Eigen::AMDOrdering<int>::PermutationType order;
      Eigen::AMDOrdering<int>()(matrix.selfadjointView<Eigen::Lower>(), order);
      cholesky.emplace(plan_fronts(pattern, {order.indices().data(), static_cast<size_t>(pattern.rows)}));
    }
    return cholesky->factor({matrix.valuePtr(), pattern.values.size()});
  }

  // From `work` to `other`.
  void substitute(bool transposed) {
    if (definite) {
      other = work;
      cholesky->solve({other.data(), static_cast<size_t>(other.size())});
    } else if (transposed) {
      other = lu->solve(work);
    } else {
      other = lu->transpose().solve(work);
    }
  }

  // Two steps of inverse iteration.
  double smallest_singular_value() {
    for (int i = 0; i < work.size(); ++i) other[i] = 0.25 + std::sin(1.0 + i);
    for (const bool transposed : {true, false}) {
      work = other.normalized();
      substitute(transposed);
    }
    return 1 / other.norm();
  }

  SparseMatrix matrix;
  Eigen::VectorXd row_scales;
  Eigen::VectorXd column_scales;
  Eigen::VectorXd work;
  Eigen::VectorXd other;
  std::optional<Cholesky> cholesky;
  std::optional<Eigen::SparseLU<SparseMatrix>> lu;
  bool definite = false;
};

Factors::Factors() : state_(std::make_unique<State>()) {}
Factors::~Factors() = default;

bool Factors::factor(const HostMatrix& matrix, bool symmetric, double epsilon) {
  State& s = *state_;
  s.take(matrix);
  s.equilibrate();
  s.definite = symmetric && s.try_cholesky(matrix);
  if (s.definite) {
    // A singular matrix has a pivot that is only rounding errors.
    if (s.cholesky->smallest_pivot() > 1e8 * epsilon) return true;
  } else {
    constexpr int kMoreSweeps = 6;
    for (int sweep = 0; sweep < kMoreSweeps; ++sweep) s.equilibrate();
    if (!s.lu) s.lu.emplace().analyzePattern(s.matrix);
    s.lu->factorize(s.matrix);
    if (s.lu->info() != Eigen::Success) {
      s.lu.reset();
      return false;
    }
  }
  return s.smallest_singular_value() > 2 * epsilon;
}

void Factors::solve(std::span<double> x, bool transposed) {
  State& s = *state_;
  Eigen::Map<Eigen::VectorXd> vector(x.data(), std::ssize(x));
  s.work = vector.cwiseProduct(transposed ? s.column_scales : s.row_scales);
  s.substitute(transposed);
  vector = s.other.cwiseProduct(transposed ? s.row_scales : s.column_scales);
}

}  // namespace stanchion::sparse
