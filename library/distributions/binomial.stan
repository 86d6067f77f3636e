// The binomial, beta-binomial and hypergeometric distributions.

void check_binomial_counts__(int n, int N) {
  check_bounded__(n, 0, N, "Successes variable");
  check_nonnegative__(N, "Population size parameter");
}

real binomial_lpmf(ints n, ints N, reals theta) {
  check_binomial_counts__(n, N);
  check_probability__(theta, "Probability parameter");
  return term__(lmultiply(n, theta) + multiply_log1m__(N - n, theta), theta) + term__(lchoose__(N, n));
}

real binomial_tail__(int n, int N, real theta, int is_upper) {
  check_nonnegative__(N, "Population size parameter");
  check_probability__(theta, "Probability parameter");
  if (n < 0 || n >= N) return outer_tail__(n < 0, is_upper);
  return log_beta_tail__(n + 1, N - n, log_odds__(theta), !is_upper);
}

real binomial_cdf(ints n, ints N, reals theta) { return exp(binomial_tail__(n, N, theta, 0)); }
real binomial_lcdf(ints n, ints N, reals theta) { return binomial_tail__(n, N, theta, 0); }
real binomial_lccdf(ints n, ints N, reals theta) { return binomial_tail__(n, N, theta, 1); }

int binomial_rng(ints N, reals theta) {
  check_nonnegative__(N, "Population size parameter");
  check_probability__(theta, "Probability parameter");
  return binomial_draw__(N, theta);
}

real binomial_logit_lpmf(ints n, ints N, reals alpha) {
  check_binomial_counts__(n, N);
  check_finite__(alpha, "Probability parameter");
  return term__(n * log_inv_logit(alpha) + (N - n) * log1m_inv_logit(alpha), alpha) + term__(lchoose__(N, n));
}

void check_beta_binomial__(int N, real alpha, real beta) {
  check_nonnegative__(N, "Population size parameter");
  check_positive_finite__(alpha, "First prior sample size parameter");
  check_positive_finite__(beta, "Second prior sample size parameter");
}

real beta_binomial_lpmf(ints n, ints N, reals alpha, reals beta) {
  check_beta_binomial__(N, alpha, beta);
  if (n < 0 || n > N) return term__(negative_infinity(), alpha, beta);
  return term__(lgamma_step__(alpha, n) + lgamma_step__(beta, N - n) - lgamma_step__(alpha + beta, N), alpha, beta)
         + term__(lchoose__(N, n));
}

// There are at most n successes if the chance is below the next of N sorted uniform numbers.
real beta_binomial_tail__(int n, int N, real alpha, real beta, int is_upper) {
  check_beta_binomial__(N, alpha, beta);
  if (n < 0 || n >= N) return outer_tail__(n < 0, is_upper);
  return log_beta_race__(alpha, beta, n + 1, N - n, !is_upper);
}

real beta_binomial_cdf(ints n, ints N, reals alpha, reals beta) {
  return exp(beta_binomial_tail__(n, N, alpha, beta, 0));
}

real beta_binomial_lcdf(ints n, ints N, reals alpha, reals beta) {
  return beta_binomial_tail__(n, N, alpha, beta, 0);
}

real beta_binomial_lccdf(ints n, ints N, reals alpha, reals beta) {
  return beta_binomial_tail__(n, N, alpha, beta, 1);
}

int beta_binomial_rng(ints N, reals alpha, reals beta) {
  check_beta_binomial__(N, alpha, beta);
  return binomial_draw__(N, inv_logit(logit_beta_draw__(alpha, beta)));
}

real hypergeometric_lpmf(int n, int N, int a, int b) {
  check_bounded__(n, 0, a, "Successes variable");
  check_greater_or_equal__(N, n, "Draws parameter");
  check_bounded__(N - n, 0, b, "Draws parameter minus successes variable");
  return term__(lchoose__(a, n) + lchoose__(b, N - n) - lchoose__(a + b, N));
}

// The draws and the marked balls play the same part, so this takes the fewer of them from the urn, one at a time.
int hypergeometric_rng(int N, int a, int b) {
  check_bounded__(N, 1, a + b, "Draws parameter");
  check_positive__(a, "Successes in population parameter");
  check_positive__(b, "Failures in population parameter");
  int successes = 0;
  for (taken in 0 : min__(N, a) - 1) {
    successes += uniform__() * (a + b - taken) < max__(N, a) - successes;
  }
  return successes;
}
