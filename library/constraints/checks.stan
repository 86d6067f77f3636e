// Checks that a value has a constrained type.

int is_near__(real x, real expected) { return abs__(x - expected) <= 1e-8; }

void check_simplex__(vector x, string name) {
  require_not_empty__(x, name);
  real total = sum(x);
  check__(is_near__(total, 1), name, " is not a valid simplex: its sum is ", total, ", but must be 1");
  for (i in 1:size(x)) {
    check__(x[i] >= 0, name, " is not a valid simplex: element ", i, " is ", x[i], ", but must be nonnegative");
  }
}

void check_stochastic_column__(matrix X, string name) {
  require_not_empty__(X, name);
  for (j in 1:cols(X)) check_stochastic_line__(X[:, j], name, "column", j);
}

void check_stochastic_row__(matrix X, string name) {
  require_not_empty__(X, name);
  for (i in 1:rows(X)) check_stochastic_line__(X[i]', name, "row", i);
}

void check_stochastic_line__(vector x, string name, string kind, int n) {
  real total = sum(x);
  check__(is_near__(total, 1), name, " is not a ", kind, " stochastic matrix: ", kind, " ", n, " sums to ", total,
          ", but must sum to 1");
  for (i in 1:size(x)) {
    check__(x[i] >= 0, name, " is not a ", kind, " stochastic matrix: element ", i, " of ", kind, " ", n, " is ", x[i],
            ", but must be nonnegative");
  }
}

void check_unit_vector__(vector x, string name) {
  require_not_empty__(x, name);
  real total = dot_self(x);
  check__(is_near__(total, 1), name, " is not a valid unit vector: its sum of squares is ", total, ", but must be 1");
}

void check_sum_to_zero__(vector x, string name) {
  require_not_empty__(x, name);
  real total = sum(x);
  check__(is_near__(total, 0), name, " does not sum to zero: its sum is ", total);
}

void check_sum_to_zero__(matrix X, string name) {
  require_not_empty__(X, name);
  for (i in 1:rows(X)) check__(is_near__(sum(X[i]), 0), name, " does not sum to zero in row ", i);
  for (j in 1:cols(X)) check__(is_near__(sum(X[:, j]), 0), name, " does not sum to zero in column ", j);
}

void check_ordered__(vector x, string name) {
  for (i in 2:size(x)) {
    check__(x[i] > x[i - 1], name, " is not a valid ordered vector: element ", i, " is ", x[i],
            ", but must be greater than the previous element, ", x[i - 1]);
  }
}

void check_positive_ordered__(vector x, string name) {
  if (size(x) > 0) {
    check__(x[1] >= 0, name, " is not a valid positive_ordered vector: element 1 is ", x[1], ", but must be positive");
  }
  check_ordered__(x, name);
}

// The loops of this check and the next cover the whole matrix, because a rectangle runs in parallel.
void check_symmetric__(matrix A, string name) {
  require_square__(A, name);
  for (j in 1:cols(A)) {
    for (i in 1:rows(A)) {
      check__(i <= j || is_near__(A[i, j], A[j, i]), name, " is not symmetric: element [", i, ", ", j, "] is ", A[i, j],
              ", but element [", j, ", ", i, "] is ", A[j, i]);
    }
  }
}

void check_lower_triangular__(matrix L, string name) {
  for (j in 1:cols(L)) {
    for (i in 1:rows(L)) {
      check__(i >= j || L[i, j] == 0, name, " is not lower triangular: element [", i, ", ", j, "] is ", L[i, j]);
    }
  }
}

void check_cholesky_factor_cov__(matrix L, string name) {
  require__(cols(L) <= rows(L), name, " is not a Cholesky factor: it has more columns than rows");
  check__(cols(L) > 0, name, " is not a Cholesky factor: it has no columns");
  check_triangle_of_factor__(L, name);
}

void check_triangle_of_factor__(matrix L, string name) {
  check_lower_triangular__(L, name);
  for (i in 1:cols(L)) {
    check__(L[i, i] > 0, name, " is not a Cholesky factor: element [", i, ", ", i, "] is ", L[i, i],
            ", but must be positive");
  }
}

void check_cholesky_factor_corr__(matrix L, string name) {
  require_square__(L, name);
  check_triangle_of_factor__(L, name);
  for (i in 1:rows(L)) {
    real total = dot_self(L[i]);
    check__(is_near__(total, 1), name, " is not the Cholesky factor of a correlation matrix: the squares in row ", i,
            " sum to ", total, ", but must sum to 1");
  }
}

void check_cov_matrix__(matrix Sigma, string name) {
  require_not_empty__(Sigma, name);
  if (size(Sigma) == 1) check__(Sigma[1, 1] > 1e-8, name, " is not positive definite");
  auto factor = cholesky__(value__(Sigma), name);
}

// The Cholesky factor of what must be a correlation matrix.
matrix correlation_cholesky__(matrix Omega, string name) {
  require_square__(Omega, name);
  for (i in 1:rows(Omega)) {
    check__(is_near__(Omega[i, i], 1), name, " is not a valid correlation matrix: element [", i, ", ", i, "] is ",
            Omega[i, i], ", but must be 1");
  }
  return cholesky__(Omega, name);
}

void check_corr_matrix__(matrix Omega, string name) {
  auto factor = correlation_cholesky__(value__(Omega), name);
}
