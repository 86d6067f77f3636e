// Systems, inverses and determinants of general square matrices.

// Gaussian elimination with partial pivoting, on a matrix with at least as many columns as rows. An exchange negates
// one of its two rows, which keeps the determinant. What is left below the diagonal has no meaning.
V eliminated__(V M) {
  int n = rows(M);
  auto U = M;
  for (j in 1:n - 1) {
    int p = j - 1 + index_of_extreme__(abs(value__(U[j:n, j])), 1);
    if (p != j) {
      for (k in j:cols(M)) {
        auto displaced = U[j, k];
        U[j, k] = U[p, k];
        U[p, k] = -displaced;
      }
    }
    auto pivot = U[j, j];
    if (pivot != 0) {
      for (i in j + 1:n) {
        auto factor = U[i, j] / pivot;
        for (k in j + 1:cols(M)) U[i, k] -= factor * U[j, k];
      }
    }
  }
  return U;
}

V solve_by_elimination__(V A, V B) {
  int n = rows(A);
  auto U = eliminated__(append_col(A, B));
  return small_lower_solve__(U[:, 1:n]', U[:, n + 1:], 1);
}

void require_system__(V A, V B) {
  require_square__(A, "The matrix");
  require_multiplicable__(cols(A), rows(B));
}

matrix mdivide_left(matrix A, matrix B) {
  require_system__(A, B);
  if (is_small__(rows(A))) return solve_by_elimination__(A, B);
  return large_solve__(A, B);
}

matrix large_solve__(matrix A, matrix B) {
  matrix[rows(A), rows(A)] LU = A;
  array[rows(A)] int pivots;
  routine__("lu", 2, LU, pivots);
  matrix[rows(B), cols(B)] X = B;
  routine__("lu_solve", 1, X, LU, pivots, 0);
  @adjoint(X) {
    matrix[rows(B), cols(B)] B_bar = adjoint__(X);
    routine__("lu_solve", 1, B_bar, LU, pivots, 1);
    add_adjoint__(B, B_bar);
    add_adjoint__(A, product__(-B_bar, 0, X, 1));
  }
  return X;
}

vector mdivide_left(matrix A, vector b) { return mdivide_left(A, to_matrix(b))[:, 1]; }
matrix mdivide_right(matrix B, matrix A) { return mdivide_left(A', B')'; }
row_vector mdivide_right(row_vector b, matrix A) { return mdivide_left(A', b')'; }

complex_matrix mdivide_right(complex_matrix B, complex_matrix A) {
  require_system__(A', B');
  return solve_by_elimination__(A', B')';
}

complex_row_vector mdivide_right(complex_row_vector b, complex_matrix A) { return mdivide_right(to_matrix(b), A)[1]; }

matrix inverse(matrix A) { return mdivide_left(A, identity_matrix(rows(A))); }

real determinant(matrix A) {
  require_square__(A, "The matrix");
  if (is_small__(rows(A))) return prod(diagonal(eliminated__(A)));
  return large_determinant__(A, 0);
}

real log_determinant(matrix A) {
  require_square__(A, "The matrix");
  if (is_small__(rows(A))) return sum(log(abs(diagonal(eliminated__(A)))));
  return large_determinant__(A, 1);
}

// The determinant, or the logarithm of its magnitude.
real large_determinant__(matrix A, int as_log) {
  int n = rows(A);
  matrix[n, n] LU = A;
  array[n] int pivots;
  routine__("lu", 2, LU, pivots);
  vector[n] factors = vector_of__(n, i, select__(pivots[i] == i, LU[i, i], -LU[i, i]));
  real result = as_log ? sum(log(abs(factors))) : prod(factors);
  @adjoint(result) {
    matrix[n, n] A_bar = diag_matrix(rep_vector(adjoint__(result) * (as_log ? 1.0 : result), n));
    routine__("lu_solve", 1, A_bar, LU, pivots, 1);
    add_adjoint__(A, A_bar);
  }
  return result;
}
