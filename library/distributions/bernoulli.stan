// The Bernoulli distribution.

real bernoulli_lpmf(ints n, reals theta) {
  check_bounded__(n, 0, 1, "n");
  check_probability__(theta, "Probability parameter");
  return term__(log_bernoulli__(n == 1, theta), theta);
}

real bernoulli_tail__(int n, real theta, int is_upper) {
  check_probability__(theta, "Probability parameter");
  return n == 0 ? log_bernoulli__(is_upper, theta) : outer_tail__(n < 0, is_upper);
}

real bernoulli_cdf(ints n, reals theta) {
  check_probability__(theta, "Probability parameter");
  return select__(n == 0, 1 - theta, select__(n < 0, 0.0, 1.0));
}

real bernoulli_lcdf(ints n, reals theta) { return bernoulli_tail__(n, theta, 0); }
real bernoulli_lccdf(ints n, reals theta) { return bernoulli_tail__(n, theta, 1); }

int bernoulli_rng(reals theta) {
  check_probability__(theta, "Probability parameter");
  return uniform__() < theta;
}

real bernoulli_logit_lpmf(ints n, reals alpha) {
  check_bounded__(n, 0, 1, "n");
  check_not_nan__(alpha, "Logit transformed probability parameter");
  return term__(log_inv_logit(select__(n == 1, 1.0, -1.0) * alpha), alpha);
}

int bernoulli_logit_rng(reals alpha) {
  check_finite__(alpha, "Logit transformed probability parameter");
  return uniform__() < inv_logit(alpha);
}
