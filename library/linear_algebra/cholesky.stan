// Cholesky factors, triangular systems, and positive definite systems.

matrix cholesky_decompose(matrix A) { return cholesky__(A, "The matrix"); }

// Checks that A is symmetric and positive definite. Only its lower triangle gets a derivative, as in Stan.
matrix cholesky__(matrix A, string name) {
  check_symmetric__(A, name);
  if (is_small__(rows(A))) return small_cholesky__(A, name);
  return large_cholesky__(A, name);
}

matrix small_cholesky__(matrix A, string name) {
  int n = rows(A);
  matrix[n, n] L = rep_matrix(0, n, n);
  for (j in 1:n) {
    real pivot = A[j, j] - sum_of__(j - 1, k, square(L[j, k]));
    check__(pivot > 0, name, " is not positive definite");
    real root = sqrt__(pivot);
    L[j, j] = root;
    for (i in j + 1:n) L[i, j] = (A[i, j] - sum_of__(j - 1, k, L[i, k] * L[j, k])) / root;
  }
  return L;
}

matrix large_cholesky__(matrix A, string name) {
  int n = rows(A);
  matrix[n, n] L = lower_triangle__(A);
  int info = 0;
  routine__("cholesky", 2, L, info);
  check__(info == 0, name, " is not positive definite");
  // Not every LAPACK reports a NaN pivot.
  for (i in 1:n) check__(L[i, i] > 0, name, " is not positive definite");
  @adjoint(L) {
    add_adjoint__(A, cholesky_adjoint__(L, adjoint__(L)));
  }
  return L;
}

// Only the lower triangle of L_bar counts. A large matrix keeps to the routines that a GPU has too.
matrix cholesky_adjoint__(matrix L, matrix L_bar) {
  if (is_constant__(rows(L)) && rows(L) > 512) return halved_cholesky_adjoint__(L, L_bar, 2);
  matrix[rows(L), rows(L)] A_bar = L_bar;
  routine__("cholesky_adjoint", 1, A_bar, L);
  return A_bar;
}

// Murray (2016), "Differentiation of the Cholesky decomposition". The closed form takes 4 n^3 operations, and halving
// the matrix twice brings that to about n^3.
matrix halved_cholesky_adjoint__(matrix L, matrix L_bar, int halvings) {
  int n = rows(L);
  if (halvings == 0) {
    matrix[n, n] S = symmetrize_from_lower_tri(product__(L, 1, lower_triangle__(L_bar), 0));
    routine__("triangular_solve", 1, S, L, 0, 1);
    routine__("triangular_solve", 1, S, L, 1, 0);
    return matrix_of__(n, n, i, j, folded__(i, j, 0.5 * S[i, j]));
  }
  int h = n %/% 2;
  matrix[n - h, n - h] last = halved_cholesky_adjoint__(L[h + 1:, h + 1:], L_bar[h + 1:, h + 1:], halvings - 1);
  matrix[n - h, h] below = L_bar[h + 1:, :h] - (last + last') * L[h + 1:, :h];
  routine__("triangular_solve", 1, below, L[:h, :h], 1, 0);
  matrix[h, h] first_bar = L_bar[:h, :h] - product__(below, 1, L[h + 1:, :h], 0);
  matrix[n, n] A_bar;
  A_bar[:h, :h] = halved_cholesky_adjoint__(L[:h, :h], first_bar, halvings - 1);
  A_bar[h + 1:, :h] = below;
  A_bar[:h, h + 1:] = rep_matrix(0, h, n - h);
  A_bar[h + 1:, h + 1:] = last;
  return A_bar;
}

// Moves a symmetric adjoint, whose element (i, j) is x, onto the lower triangle.
real folded__(int i, int j, real x) { return select__(i > j, 2 * x, select__(i == j, x, 0.0)); }

// op(L)^-1 B, where op transposes if the constant flag is 1. Only the lower triangle of L is read.
matrix lower_solve__(matrix L, matrix B, int transposed) {
  require_square__(L, "The matrix");
  require_multiplicable__(rows(L), rows(B));
  if (is_small__(rows(L))) return small_lower_solve__(L, B, transposed);
  return large_lower_solve__(L, B, transposed);
}

V small_lower_solve__(V L, V B, int transposed) {
  int n = rows(L);
  auto X = B;
  for (j in 1:cols(B)) {
    for (step in 1:n) {
      int i = transposed ? n + 1 - step : step;
      auto known = sum_of__(step - 1, k, transposed ? L[i + k, i] * X[i + k, j] : L[i, k] * X[k, j]);
      X[i, j] = (B[i, j] - known) / L[i, i];
    }
  }
  return X;
}

matrix large_lower_solve__(matrix L, matrix B, int transposed) {
  matrix[rows(B), cols(B)] X = B;
  routine__("triangular_solve", 1, X, L, 0, transposed);
  @adjoint(X) {
    matrix[rows(B), cols(B)] B_bar = adjoint__(X);
    routine__("triangular_solve", 1, B_bar, L, 0, 1 - transposed);
    add_adjoint__(B, B_bar);
    add_adjoint__(L, lower_triangle__(transposed ? product__(-X, 0, B_bar, 1) : product__(-B_bar, 0, X, 1)));
  }
  return X;
}

matrix mdivide_left_tri_low(matrix L, matrix B) { return lower_solve__(L, B, 0); }
vector mdivide_left_tri_low(matrix L, vector b) { return mdivide_left_tri_low(L, to_matrix(b))[:, 1]; }
matrix mdivide_right_tri_low(matrix B, matrix L) { return lower_solve__(L, B', 1)'; }
row_vector mdivide_right_tri_low(row_vector b, matrix L) { return mdivide_right_tri_low(to_matrix(b), L)[1]; }

matrix lower_inverse__(matrix L) { return lower_solve__(L, identity_matrix(rows(L)), 0); }

real sum_log_diagonal__(matrix L) { return sum_of__(rows(L), i, log(L[i, i])); }

// (L L')^-1 in the lower triangle, and anything above it. No derivative.
matrix inverse_from_factor__(matrix L) {
  matrix[rows(L), rows(L)] P = L;
  routine__("cholesky_inverse", 1, P);
  return P;
}

matrix chol2inv(matrix L) {
  require_square__(L, "The factor");
  check_lower_triangular__(L, "The factor");
  return crossprod(lower_inverse__(L));
}

// The functions below take the factor of a large matrix as a plain value, which skips its costly adjoint.

matrix inverse_spd(matrix A) {
  if (is_small__(rows(A))) return crossprod(lower_inverse__(cholesky_decompose(A)));
  return large_inverse_spd__(A);
}

matrix large_inverse_spd__(matrix A) {
  matrix[rows(A), rows(A)] P = symmetrize_from_lower_tri(inverse_from_factor__(cholesky_decompose(A)));
  @adjoint(P) {
    add_adjoint__(A, -(P * adjoint__(P) * P));
  }
  return P;
}

real log_determinant_spd(matrix A) {
  if (is_small__(rows(A))) return 2 * sum_log_diagonal__(cholesky_decompose(A));
  return large_log_determinant_spd__(A);
}

real large_log_determinant_spd__(matrix A) {
  matrix[rows(A), rows(A)] L = cholesky_decompose(A);
  real result = 2 * sum_log_diagonal__(L);
  @adjoint(result) {
    add_adjoint__(A, adjoint__(result) * symmetrize_from_lower_tri(inverse_from_factor__(L)));
  }
  return result;
}

matrix cholesky_solve__(matrix L, matrix B) { return lower_solve__(L, lower_solve__(L, B, 0), 1); }

matrix mdivide_left_spd(matrix A, matrix B) {
  if (is_small__(rows(A))) return cholesky_solve__(cholesky_decompose(A), B);
  return large_spd_solve__(A, B);
}

matrix large_spd_solve__(matrix A, matrix B) {
  matrix[rows(A), rows(A)] L = cholesky_decompose(A);
  matrix[rows(B), cols(B)] X = cholesky_solve__(L, B);
  @adjoint(X) {
    matrix[rows(B), cols(B)] B_bar = cholesky_solve__(L, adjoint__(X));
    add_adjoint__(B, B_bar);
    add_adjoint__(A, product__(-B_bar, 0, X, 1));
  }
  return X;
}

vector mdivide_left_spd(matrix A, vector b) { return mdivide_left_spd(A, to_matrix(b))[:, 1]; }
matrix mdivide_right_spd(matrix B, matrix A) { return mdivide_left_spd(A, B')'; }
row_vector mdivide_right_spd(row_vector b, matrix A) { return mdivide_left_spd(A, b')'; }
