// Products, and Cholesky and LU factorisations with their solves.
#include <algorithm>

#include "linalg/lapack.hpp"
#include "linalg/medium.hpp"
#include "linalg/operations.hpp"

namespace stanchion::linalg {
namespace {

const char* transposition(const ir::Operand& flag) { return is_set(flag) ? "T" : "N"; }

// A mebibyte. Beyond that, blocking for the cache pays, and OpenBLAS takes over.
bool is_medium(int64_t elements) { return elements <= 1 << 17; }

// OpenBLAS's Cholesky routines need a larger matrix to reach their speed.
bool is_medium_factor(const ir::Operand& a) { return rows(a) <= 1024; }

MediumDense& medium(ir::RoutineCall& call) {
  if (!call.state) call.state = std::make_unique<MediumDense>();
  return static_cast<MediumDense&>(*call.state);
}

View view(const ir::Operand& matrix, bool transposed = false) {
  const View whole{matrix.reals(), 1, rows(matrix)};
  return transposed ? whole.transposed() : whole;
}

}  // namespace

void gemm(ir::RoutineCall& call) {
  const ir::Operand &c = call.operands[0], &a = call.operands[1], &b = call.operands[2];
  const ir::Operand &transpose_a = call.operands[3], &transpose_b = call.operands[4];
  if (a.size() == 0 || b.size() == 0) {
    std::fill_n(c.reals(), c.size(), 0.0);
    return;
  }
  const int inner = is_set(transpose_a) ? rows(a) : columns(a);
  if (is_medium(std::max(a.size() + b.size(), c.size()))) {
    medium(call).multiply(view(c), view(a, is_set(transpose_a)), view(b, is_set(transpose_b)), rows(c), columns(c),
                          inner);
    return;
  }
  lapack().dgemm(transposition(transpose_a), transposition(transpose_b), rows(c), columns(c), inner, 1.0, a.reals(),
                 rows(a), b.reals(), rows(b), 0.0, c.reals(), rows(c), 1, 1);
}

void cholesky(ir::RoutineCall& call) {
  const ir::Operand& a = call.operands[0];
  int& info = *call.operands[1].ints();
  if (is_medium_factor(a)) {
    info = medium(call).cholesky(view(a), rows(a));
  } else {
    lapack().dpotrf("L", rows(a), a.reals(), rows(a), info, 1);
  }
}

void triangular_solve(ir::RoutineCall& call) {
  const ir::Operand &b = call.operands[0], &l = call.operands[1];
  if (b.size() == 0) return;
  const bool on_right = is_set(call.operands[2]);
  const char* transpose = transposition(call.operands[3]);
  if (is_medium(std::max(l.size(), b.size()))) {
    // A solve on the left is the transpose of one on the right.
    medium(call).solve_on_right(view(b, !on_right), view(l), is_set(call.operands[3]) == on_right,
                                on_right ? rows(b) : columns(b), rows(l));
  } else if (!on_right && columns(b) == 1) {
    lapack().dtrsv("L", transpose, "N", rows(l), l.reals(), rows(l), b.reals(), 1, 1, 1, 1);
  } else {
    lapack().dtrsm(on_right ? "R" : "L", "L", transpose, "N", rows(b), columns(b), 1.0, l.reals(), rows(l), b.reals(),
                   rows(b), 1, 1, 1, 1);
  }
}

void cholesky_inverse(ir::RoutineCall& call) {
  const ir::Operand& a = call.operands[0];
  if (is_medium_factor(a)) {
    medium(call).cholesky_inverse(view(a), rows(a));
  } else {
    int info = 0;  // A zero on the diagonal has already failed the factorisation's check.
    lapack().dpotri("L", rows(a), a.reals(), rows(a), info, 1);
  }
}

void cholesky_adjoint(ir::RoutineCall& call) {
  medium(call).cholesky_adjoint(view(call.operands[0]), view(call.operands[1]), rows(call.operands[0]));
}

void lu(ir::RoutineCall& call) {
  const ir::Operand& a = call.operands[0];
  int info = 0;  // A singular matrix is factored all the same, and solving with it gives infinities.
  if (a.size() > 0) lapack().dgetrf(rows(a), rows(a), a.reals(), rows(a), call.operands[1].ints(), info);
}

void lu_solve(ir::RoutineCall& call) {
  const ir::Operand &b = call.operands[0], &factors = call.operands[1];
  if (b.size() == 0) return;
  int info = 0;
  lapack().dgetrs(transposition(call.operands[3]), rows(b), columns(b), factors.reals(), rows(b),
                  call.operands[2].ints(), b.reals(), rows(b), info, 1);
}

}  // namespace stanchion::linalg
