#include "sparse/dense.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/LU>

namespace stanchion::sparse {
namespace {

Eigen::Map<const Eigen::MatrixXd> view(const Dense& a) { return {a.values.data(), a.rows, a.columns}; }

Dense copy_of(const Eigen::MatrixXd& a) {
  Dense result(static_cast<int>(a.rows()), static_cast<int>(a.cols()));
  result.values.assign(a.data(), a.data() + a.size());
  return result;
}

}  // namespace

Dense product(const Dense& a, const Dense& b) { return copy_of(view(a) * view(b)); }

Dense transposed(const Dense& a) { return copy_of(view(a).transpose()); }

Dense generalized_inverse(const Dense& a, double negligible) {
  Eigen::FullPivLU<Eigen::MatrixXd> factors(view(a));
  factors.setThreshold(negligible);
  return copy_of(factors.solve(Eigen::MatrixXd::Identity(a.rows, a.rows)));
}

Spectrum symmetric_spectrum(const Dense& a) {
  if (a.rows == 0) return {{}, a};
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(Eigen::MatrixXd(0.5 * (view(a) + view(a).transpose())));
  return {{solver.eigenvalues().begin(), solver.eigenvalues().end()}, copy_of(solver.eigenvectors())};
}

Dense orthonormalizer(const Dense& gram, double negligible) {
  const int size = gram.rows;
  std::vector<double> scales(size);
  for (int i = 0; i < size; ++i) scales[i] = gram(i, i) > 0 ? 1 / std::sqrt(gram(i, i)) : 0;
  Dense scaled = gram;
  for (int j = 0; j < size; ++j) {
    for (int i = 0; i < size; ++i) scaled(i, j) = scaled(i, j) * scales[i] * scales[j];
  }
  const auto [values, vectors] = symmetric_spectrum(scaled);
  int kept = 0;
  while (kept < size && values[size - 1 - kept] > negligible) ++kept;
  Dense result(size, kept);
  for (int j = 0; j < kept; ++j) {
    for (int i = 0; i < size; ++i)
      result(i, j) = scales[i] * vectors(i, size - 1 - j) / std::sqrt(values[size - 1 - j]);
  }
  return result;
}

}  // namespace stanchion::sparse
