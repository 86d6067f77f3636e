// The bodies of the routines. They may throw; routines.cpp turns that into a status.
#pragma once

#include "ir/runtime.hpp"

namespace stanchion::linalg {

// dense.cpp
void gemm(ir::RoutineCall& call);
void cholesky(ir::RoutineCall& call);
void triangular_solve(ir::RoutineCall& call);
void cholesky_inverse(ir::RoutineCall& call);
void cholesky_adjoint(ir::RoutineCall& call);
void lu(ir::RoutineCall& call);
void lu_solve(ir::RoutineCall& call);

// decompositions.cpp. They give NaN for a matrix that is not finite, or if the iteration does not converge.
void qr(ir::RoutineCall& call);
void hermitian_eigen(ir::RoutineCall& call);
void eigen(ir::RoutineCall& call);
void schur(ir::RoutineCall& call);
void svd(ir::RoutineCall& call);

// fft.cpp and sort.cpp
void fft(ir::RoutineCall& call);
void sort_indices(ir::RoutineCall& call);

inline int rows(const ir::Operand& matrix) { return static_cast<int>(matrix.dims[0]); }
inline int columns(const ir::Operand& matrix) { return matrix.rank < 2 ? 1 : static_cast<int>(matrix.dims[1]); }
inline bool is_set(const ir::Operand& flag) { return *flag.ints() != 0; }

}  // namespace stanchion::linalg
