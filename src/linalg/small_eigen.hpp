// Eigenvalues and eigenvectors of a symmetric matrix so small that LAPACK spends most of its time on calls.
#pragma once

#include <vector>

namespace stanchion::linalg {

inline constexpr int kLargestSmallEigen = 96;

// Reads the lower triangle of the finite n by n matrix `a`. The values ascend. `vectors` may be null, and `work` only
// grows. Returns whether the iteration converged.
bool small_symmetric_eigen(const double* a, int n, double* values, double* vectors, std::vector<double>& work);

}  // namespace stanchion::linalg
