// Transforms of covariance and correlation matrices, and of their Cholesky factors.

void require_free_size__(vector y, int expected) {
  require_same_size__(size(y), "the size of the free vector", expected, "the number of free elements");
}

// The elements on and below the diagonal in the first m rows of a matrix with n columns.
int lower_count__(int m, int n) {
  int side = min__(m, n);
  return (side * (side + 1)) %/% 2 + (m - side) * n;
}

// The free vector holds the lower triangle by rows, with the logarithm on the diagonal.
@nested matrix cholesky_factor_cov_constrain(vector y, int M, int N) {
  if (rank__(y) > 1) return array_of__(size(y), n, cholesky_factor_cov_constrain(y[n], M, N));
  require_size__(N);
  require__(M >= N, "a Cholesky factor with ", N, " columns cannot have ", M, " rows");
  require_free_size__(y, lower_count__(M, N));
  matrix[M, N] L = rep_matrix(0, M, N);
  for (i in 2:M) {
    for (j in 1:min__(i - 1, N)) L[i, j] = y[lower_count__(i - 1, N) + j];
  }
  for (i in 1:N) L[i, i] = exp(y[lower_count__(i, N)]);
  return L;
}

@nested matrix cholesky_factor_cov_jacobian(vector y, int M, int N) {
  if (rank__(y) > 1) return array_of__(size(y), n, cholesky_factor_cov_jacobian(y[n], M, N));
  auto L = cholesky_factor_cov_constrain(y, M, N);
  jacobian += sum_of__(N, i, y[lower_count__(i, N)]);
  return L;
}

@nested vector cholesky_factor_cov_unconstrain(matrix L) {
  if (rank__(L) > 2) return array_of__(size(L), n, cholesky_factor_cov_unconstrain(L[n]));
  check_cholesky_factor_cov__(L, "The variable");
  vector[lower_count__(rows(L), cols(L))] y;
  for (i in 1:rows(L)) {
    for (j in 1:min__(i, cols(L))) y[lower_count__(i - 1, cols(L)) + j] = i == j ? log(L[i, j]) : L[i, j];
  }
  return y;
}

@nested matrix cov_matrix_constrain(vector y, int K) {
  if (rank__(y) > 1) return array_of__(size(y), n, cov_matrix_constrain(y[n], K));
  return tcrossprod(cholesky_factor_cov_constrain(y, K, K));
}

@nested matrix cov_matrix_jacobian(vector y, int K) {
  if (rank__(y) > 1) return array_of__(size(y), n, cov_matrix_jacobian(y[n], K));
  auto Sigma = cov_matrix_constrain(y, K);
  jacobian += K * log2() + sum_of__(K, i, (K - i + 2) * y[lower_count__(i, K)]);
  return Sigma;
}

@nested vector cov_matrix_unconstrain(matrix Sigma) {
  if (rank__(Sigma) > 2) return array_of__(size(Sigma), n, cov_matrix_unconstrain(Sigma[n]));
  return cholesky_factor_cov_unconstrain(cholesky__(Sigma, "The variable"));
}

// The free values are the inverse hyperbolic tangents of partial correlations. This is the place of the one for
// (i, j), below the diagonal: a Cholesky factor lists them by rows, and a correlation matrix by columns.
int partial_correlation_index__(int i, int j, int K, int by_rows) {
  return by_rows ? ((i - 1) * (i - 2)) %/% 2 + j : (j - 1) * K - (j * (j + 1)) %/% 2 + i;
}

// log(1 - tanh(y)^2), which stays finite where tanh(y) rounds to 1.
real log_tanh_slope__(real y) { return 2 * log2() + log_logistic_slope__(2 * y); }

// Each element takes its share of the length that is left in its row.
matrix correlation_factor__(vector y, int K, int by_rows) {
  require_size__(K);
  require_free_size__(y, (K * (K - 1)) %/% 2);
  vector[size(y)] share = tanh(y);
  vector[size(y)] rest = vector_of__(size(y), k, exp(0.5 * log_tanh_slope__(y[k])));
  matrix[K, K] L = rep_matrix(0, K, K);
  for (i in 1:K) {
    real length = 1;
    for (j in 1:i - 1) {
      int k = partial_correlation_index__(i, j, K, by_rows);
      L[i, j] = length * share[k];
      length *= rest[k];
    }
    L[i, i] = length;
  }
  return L;
}

real correlation_log_jacobian__(vector y, int K, int by_rows) {
  return sum_of__(K, i, sum_of__(i - 1, j, 0.5 * ((by_rows ? i : K) - j + 1)
                                           * log_tanh_slope__(y[partial_correlation_index__(i, j, K, by_rows)])));
}

// Like Stan, this reads only what is below the diagonal, so a factor that was printed with few digits passes.
vector correlation_factor_coordinates__(matrix L, int by_rows) {
  require_square__(L, "The variable");
  int K = rows(L);
  vector[(K * (K - 1)) %/% 2] y;
  for (i in 2:K) {
    real squared_length = 1;
    for (j in 1:i - 1) {
      real share = L[i, j] / sqrt(squared_length);
      check_bounded__(share, -1.0, 1.0, "A partial correlation");
      y[partial_correlation_index__(i, j, K, by_rows)] = atanh(share);
      squared_length -= square(L[i, j]);
    }
  }
  return y;
}

@nested matrix cholesky_factor_corr_constrain(vector y, int K) {
  if (rank__(y) > 1) return array_of__(size(y), n, cholesky_factor_corr_constrain(y[n], K));
  return correlation_factor__(y, K, 1);
}

@nested matrix cholesky_factor_corr_jacobian(vector y, int K) {
  if (rank__(y) > 1) return array_of__(size(y), n, cholesky_factor_corr_jacobian(y[n], K));
  auto L = cholesky_factor_corr_constrain(y, K);
  jacobian += correlation_log_jacobian__(y, K, 1);
  return L;
}

@nested vector cholesky_factor_corr_unconstrain(matrix L) {
  if (rank__(L) > 2) return array_of__(size(L), n, cholesky_factor_corr_unconstrain(L[n]));
  return correlation_factor_coordinates__(L, 1);
}

@nested matrix corr_matrix_constrain(vector y, int K) {
  if (rank__(y) > 1) return array_of__(size(y), n, corr_matrix_constrain(y[n], K));
  return tcrossprod(correlation_factor__(y, K, 0));
}

@nested matrix corr_matrix_jacobian(vector y, int K) {
  if (rank__(y) > 1) return array_of__(size(y), n, corr_matrix_jacobian(y[n], K));
  auto Omega = corr_matrix_constrain(y, K);
  jacobian += correlation_log_jacobian__(y, K, 0);
  return Omega;
}

@nested vector corr_matrix_unconstrain(matrix Omega) {
  if (rank__(Omega) > 2) return array_of__(size(Omega), n, corr_matrix_unconstrain(Omega[n]));
  return correlation_factor_coordinates__(correlation_cholesky__(Omega, "The variable"), 0);
}
