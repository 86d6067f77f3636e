// The exponential, gamma and inverse gamma distributions, and the chi-square forms of them.

real exponential_lpdf(reals y, reals beta) {
  check_nonnegative__(y, "Random variable");
  check_positive_finite__(beta, "Inverse scale parameter");
  return term__(log(beta), beta) - term__(beta * y, y, beta);
}

real exponential_tail__(real y, real beta, int is_upper) {
  check_nonnegative__(y, "Random variable");
  check_positive_finite__(beta, "Inverse scale parameter");
  if (is_inf(y) || (y == 0 && !is_upper)) return outer_tail__(y == 0, is_upper);
  return is_upper ? -beta * y : log1m_exp(-beta * y);
}

real exponential_cdf(reals y, reals beta) { return exp(exponential_tail__(y, beta, 0)); }
real exponential_lcdf(reals y, reals beta) { return exponential_tail__(y, beta, 0); }
real exponential_lccdf(reals y, reals beta) { return exponential_tail__(y, beta, 1); }

real exponential_rng(reals beta) {
  check_positive_finite__(beta, "Inverse scale parameter");
  return exponential_draw__() / beta;
}

void check_gamma__(real alpha, real beta) {
  check_positive_finite__(alpha, "Shape parameter");
  check_positive_finite__(beta, "Inverse scale parameter");
}

real gamma_lpdf(reals y, reals alpha, reals beta) {
  check_positive_finite__(y, "Random variable");
  check_gamma__(alpha, beta);
  return term__(alpha * log(beta), alpha, beta) - term__(lgamma(alpha), alpha) + term__((alpha - 1) * log(y), y, alpha)
         - term__(beta * y, y, beta);
}

real gamma_tail__(real y, real alpha, real beta, int is_upper) {
  check_gamma__(alpha, beta);
  check_nonnegative__(y, "Random variable");
  if (is_inf(y)) return outer_tail__(0, is_upper);
  return log_gamma_tail__(alpha, beta * y, is_upper);
}

real gamma_cdf(reals y, reals alpha, reals beta) { return exp(gamma_tail__(y, alpha, beta, 0)); }
real gamma_lcdf(reals y, reals alpha, reals beta) { return gamma_tail__(y, alpha, beta, 0); }
real gamma_lccdf(reals y, reals alpha, reals beta) { return gamma_tail__(y, alpha, beta, 1); }

real gamma_rng(reals alpha, reals beta) {
  check_gamma__(alpha, beta);
  return gamma_draw__(alpha) / beta;
}

real inv_gamma_lpdf(reals y, reals alpha, reals beta) {
  check_not_nan__(y, "Random variable");
  check_shape_scale__(alpha, beta);
  if (y <= 0) return term__(negative_infinity(), y, alpha, beta);
  return term__(alpha * log(beta), alpha, beta) - term__(lgamma(alpha), alpha) - term__((alpha + 1) * log(y), y, alpha)
         - term__(beta * inv(y), y, beta);
}

real inv_gamma_tail__(real y, real alpha, real beta, int is_upper) {
  check_shape_scale__(alpha, beta);
  check_nonnegative__(y, "Random variable");
  if (y == 0) return outer_tail__(1, is_upper);
  return log_gamma_tail__(alpha, beta / y, !is_upper);
}

real inv_gamma_cdf(reals y, reals alpha, reals beta) { return exp(inv_gamma_tail__(y, alpha, beta, 0)); }
real inv_gamma_lcdf(reals y, reals alpha, reals beta) { return inv_gamma_tail__(y, alpha, beta, 0); }
real inv_gamma_lccdf(reals y, reals alpha, reals beta) { return inv_gamma_tail__(y, alpha, beta, 1); }

real inv_gamma_rng(reals alpha, reals beta) {
  check_shape_scale__(alpha, beta);
  return beta / gamma_draw__(alpha);
}

// Half the degrees of freedom, checked.
real chi_square_shape__(real nu) {
  check_positive_finite__(nu, "Degrees of freedom parameter");
  return 0.5 * nu;
}

real chi_square_lpdf(reals y, reals nu) {
  check_nonnegative__(y, "Random variable");
  real shape = chi_square_shape__(nu);
  return term__(lmultiply(shape - 1, min__(y, 1e308)), y, nu) - term__(shape * log2() + lgamma(shape), nu)
         - term__(0.5 * y, y);
}

real chi_square_tail__(real y, real nu, int is_upper) { return gamma_tail__(y, chi_square_shape__(nu), 0.5, is_upper); }

real chi_square_cdf(reals y, reals nu) { return exp(chi_square_tail__(y, nu, 0)); }
real chi_square_lcdf(reals y, reals nu) { return chi_square_tail__(y, nu, 0); }
real chi_square_lccdf(reals y, reals nu) { return chi_square_tail__(y, nu, 1); }
real chi_square_rng(reals nu) { return 2 * gamma_draw__(chi_square_shape__(nu)); }

real inv_chi_square_lpdf(reals y, reals nu) { return inv_gamma_lupdf(y | chi_square_shape__(nu), 0.5); }

real inv_chi_square_tail__(real y, real nu, int is_upper) {
  return inv_gamma_tail__(y, chi_square_shape__(nu), 0.5, is_upper);
}

real inv_chi_square_cdf(reals y, reals nu) { return exp(inv_chi_square_tail__(y, nu, 0)); }
real inv_chi_square_lcdf(reals y, reals nu) { return inv_chi_square_tail__(y, nu, 0); }
real inv_chi_square_lccdf(reals y, reals nu) { return inv_chi_square_tail__(y, nu, 1); }
real inv_chi_square_rng(reals nu) { return 0.5 / gamma_draw__(chi_square_shape__(nu)); }

real scaled_inv_chi_square_lpdf(reals y, reals nu, reals s) {
  check_not_nan__(y, "Random variable");
  real shape = chi_square_shape__(nu);
  check_positive_finite__(s, "Scale parameter");
  if (y <= 0) return term__(negative_infinity(), y, nu, s);
  return term__(shape * log(shape) - lgamma(shape), nu) + term__(nu * log(s), nu, s)
         - term__((shape + 1) * log(y), y, nu) - term__(shape * s * s * inv(y), y, nu, s);
}

real scaled_inv_chi_square_tail__(real y, real nu, real s, int is_upper) {
  real shape = chi_square_shape__(nu);
  check_positive_finite__(s, "Scale parameter");
  return inv_gamma_tail__(y, shape, shape * s * s, is_upper);
}

real scaled_inv_chi_square_cdf(reals y, reals nu, reals s) { return exp(scaled_inv_chi_square_tail__(y, nu, s, 0)); }
real scaled_inv_chi_square_lcdf(reals y, reals nu, reals s) { return scaled_inv_chi_square_tail__(y, nu, s, 0); }
real scaled_inv_chi_square_lccdf(reals y, reals nu, reals s) { return scaled_inv_chi_square_tail__(y, nu, s, 1); }

real scaled_inv_chi_square_rng(reals nu, reals s) {
  real shape = chi_square_shape__(nu);
  check_positive_finite__(s, "Scale parameter");
  return shape * s * s / gamma_draw__(shape);
}
