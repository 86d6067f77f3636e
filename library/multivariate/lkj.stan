// The distribution of Lewandowski, Kurowicka and Joe (2009) over correlation matrices.

real log_lkj_constant__(int K, real eta) {
  return sum_of__(K - 1, k, lgamma(eta + 0.5 * (K - 1)) - lgamma(eta + 0.5 * (K - 1 - k)) - 0.5 * k * log_pi__());
}

real lkj_corr_lpdf(matrix Omega, real eta) {
  check_positive__(eta, "Shape parameter");
  auto L = correlation_cholesky__(Omega, "Correlation matrix");
  return term__(2 * (eta - 1) * sum_log_diagonal__(L), Omega, eta) + term__(log_lkj_constant__(rows(L), eta), eta);
}

real lkj_corr_cholesky_lpdf(matrix L, real eta) {
  int K = rows(L);
  check_positive__(eta, "Shape parameter");
  require_square__(L, "Random variable");
  check_cholesky_factor_cov__(L, "Random variable");
  return term__(sum_of__(K - 1, k, (K - k - 3 + 2 * eta) * log(L[k + 1, k + 1])), L, eta)
         + term__(log_lkj_constant__(K, eta), eta);
}

// Lognormal standard deviations and an LKJ correlation matrix, without a Jacobian.
real lkj_cov_lpdf(matrix Sigma, vector mu, vector sigma, real eta) {
  require_square__(Sigma, "Covariance matrix");
  check_each_finite__(Sigma, "Covariance matrix");
  return lognormal_lupdf(sqrt(diagonal(Sigma)) | mu, sigma)
         + lkj_corr_lupdf(quad_form_diag(Sigma, inv_sqrt(diagonal(Sigma))) | eta);
}

// The partial correlations are independent. One that is 2 Beta(a, a) - 1 has the free value below.
matrix lkj_corr_cholesky_rng(int K, real eta) {
  require_size__(K);
  check_positive_finite__(eta, "Shape parameter");
  vector[(K * (K - 1)) %/% 2] y;
  for (j in 1:K - 1) {
    real shape = eta + 0.5 * (K - 1 - j);
    for (i in j + 1:K) y[partial_correlation_index__(i, j, K, 1)] = 0.5 * logit_beta_draw__(shape, shape);
  }
  return cholesky_factor_corr_constrain(y, K);
}

matrix lkj_corr_rng(int K, real eta) { return tcrossprod(lkj_corr_cholesky_rng(K, eta)); }
