// The Poisson distribution.

real poisson_lpmf(ints n, reals lambda) {
  check_nonnegative__(n, "Random variable");
  check_nonnegative__(lambda, "Rate parameter");
  return term__(select__(is_inf(lambda), 0.0, lmultiply(n, lambda)) - lambda, lambda) - term__(lgamma(n + 1.0));
}

real poisson_tail__(int n, real lambda, int is_upper) {
  check_nonnegative__(lambda, "Rate parameter");
  if (n < 0) return outer_tail__(1, is_upper);
  return log_gamma_tail__(n + 1.0, lambda, !is_upper);
}

real poisson_cdf(ints n, reals lambda) { return exp(poisson_tail__(n, lambda, 0)); }
real poisson_lcdf(ints n, reals lambda) { return poisson_tail__(n, lambda, 0); }
real poisson_lccdf(ints n, reals lambda) { return poisson_tail__(n, lambda, 1); }

int poisson_rng(reals lambda) {
  check_positive__(lambda, "Rate parameter");
  check_less__(lambda, largest_poisson_rate__(), "Rate parameter");
  return poisson_draw__(lambda);
}

real poisson_log_lpmf(ints n, reals alpha) {
  check_nonnegative__(n, "Random variable");
  check_not_nan__(alpha, "Log rate parameter");
  // An infinite alpha must give neither 0 times infinity nor infinity minus infinity.
  real linear = with_gradient__(select__(n == 0, 0.0, n * min__(alpha, 1000.0)), alpha, 1.0 * n);
  return term__(linear - exp(alpha), alpha) - term__(lgamma(n + 1.0));
}

int poisson_log_rng(reals alpha) {
  check_finite__(alpha, "Log rate parameter");
  check_less__(alpha, log(largest_poisson_rate__()), "Log rate parameter");
  return poisson_draw__(exp(alpha));
}
