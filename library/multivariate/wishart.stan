// The Wishart and inverse Wishart distributions, of covariance matrices and of their Cholesky factors.

void check_wishart_freedom__(real nu, matrix S) { check_greater__(nu, rows(S) - 1.0, "Degrees of freedom parameter"); }

void check_wishart__(matrix W, real nu, matrix S) {
  require_same_size__(rows(W), "the rows of the random variable", rows(S), "the rows of the scale parameter");
  check_wishart_freedom__(nu, S);
}

void check_square_factor__(matrix L, string name) {
  require_square__(L, name);
  check_factor_parameter__(L, name);
}

// The trace of (A A')^-1 B B'.
real trace_of_ratio__(matrix A, matrix B) { return sum(square(lower_solve__(A, B, 0))); }

real wishart_lpdf(matrix W, real nu, matrix S) {
  int K = rows(W);
  check_wishart__(W, nu, S);
  auto L_W = cholesky__(W, "Random variable");
  auto L_S = cholesky__(S, "Scale parameter");
  return term__((nu - K - 1) * sum_log_diagonal__(L_W), W, nu) - term__(0.5 * trace_of_ratio__(L_S, L_W), W, S)
         - term__(nu * sum_log_diagonal__(L_S), nu, S) - term__(0.5 * nu * K * log2() + lmgamma(K, 0.5 * nu), nu);
}

real inv_wishart_lpdf(matrix W, real nu, matrix S) {
  int K = rows(W);
  check_wishart__(W, nu, S);
  auto L_W = cholesky__(W, "Random variable");
  auto L_S = cholesky__(S, "Scale parameter");
  return term__(nu * sum_log_diagonal__(L_S) - 0.5 * nu * K * log2(), nu, S) - term__(lmgamma(K, 0.5 * nu), nu)
         - term__((nu + K + 1) * sum_log_diagonal__(L_W), W, nu, S) - term__(0.5 * trace_of_ratio__(L_W, L_S), W, S);
}

real log_wishart_factor_constant__(matrix L_W, real nu, matrix L_S) {
  check_wishart__(L_W, nu, L_S);
  check_square_factor__(L_W, "Random variable");
  check_square_factor__(L_S, "Scale parameter");
  return rows(L_W) * log2() * (1 - 0.5 * nu) - lmgamma(rows(L_W), 0.5 * nu);
}

real wishart_cholesky_lpdf(matrix L_W, real nu, matrix L_S) {
  real constant = log_wishart_factor_constant__(L_W, nu, L_S);
  return term__(sum_of__(rows(L_W), k, (nu - k) * log(L_W[k, k])) - nu * sum_log_diagonal__(L_S)
                - 0.5 * trace_of_ratio__(L_S, L_W), L_W, nu, L_S) + term__(constant, nu);
}

real inv_wishart_cholesky_lpdf(matrix L_W, real nu, matrix L_S) {
  real constant = log_wishart_factor_constant__(L_W, nu, L_S);
  return term__(nu * sum_log_diagonal__(L_S) - sum_of__(rows(L_W), k, (nu + k) * log(L_W[k, k]))
                - 0.5 * trace_of_ratio__(L_W, L_S), L_W, nu, L_S) + term__(constant, nu);
}

// Bartlett's lower triangular B: B B' has a standard Wishart distribution, or B' B if the order is reversed.
matrix bartlett_factor__(real nu, matrix L_S, int reversed) {
  int K = rows(L_S);
  check_wishart_freedom__(nu, L_S);
  check_square_factor__(L_S, "Scale parameter");
  matrix[K, K] B = rep_matrix(0, K, K);
  for (j in 1:K) {
    B[j, j] = sqrt(chi_square_rng(nu - (reversed ? K - j : j - 1)));
    for (i in j + 1:K) B[i, j] = normal__();
  }
  return B;
}

matrix wishart_cholesky_rng(real nu, matrix L_S) { return L_S * bartlett_factor__(nu, L_S, 0); }
matrix inv_wishart_cholesky_rng(real nu, matrix L_S) {
  return mdivide_right_tri_low(L_S, bartlett_factor__(nu, L_S, 1));
}

matrix wishart_rng(real nu, matrix S) { return tcrossprod(wishart_cholesky_rng(nu, cholesky__(S, "Scale parameter"))); }

matrix inv_wishart_rng(real nu, matrix S) {
  return tcrossprod(inv_wishart_cholesky_rng(nu, cholesky__(S, "Scale parameter")));
}
