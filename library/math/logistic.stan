// Link functions, and arithmetic on the log scale. A value and its derivatives share one exp(-|x|).

real logistic_decay__(real x) { return nonpositive_exp_kernel__(-abs__(x)); }

// inv_logit(x), given exp(-|x|).
real inv_logit_given__(real x, real decay) {
  real smooth_decay = with_gradient__(decay, x, select__(x < 0, decay, -decay));
  real larger = 1 / (1 + smooth_decay);
  real smaller = smooth_decay * larger;
  return with_gradient__(select__(x < 0, smaller, larger), x, smaller * larger);
}

// log1p_exp(x), given exp(-|x|).
real log1p_exp_given__(real x, real decay) {
  return with_gradient__(max__(x, 0.0) + unit_log1p_kernel__(decay), x, inv_logit_given__(x, decay));
}

@elementwise real inv_logit(real x) { return inv_logit_given__(x, logistic_decay__(x)); }
@elementwise real log1p_exp(real x) { return log1p_exp_given__(x, logistic_decay__(x)); }
@elementwise real log_inv_logit(real x) { return -log1p_exp_given__(-x, logistic_decay__(x)); }
@elementwise real log1m_inv_logit(real x) { return -log1p_exp(x); }

// The log of the larger of the odds and their inverse, which keeps its digits around p = 0.5.
@kernel real logit_kernel__(real p) {
  real smaller = min__(1 - p, p);
  real y = log1p_kernel__((1 - 2 * smaller) / smaller);
  if (smaller < 1e-300) y = -log_kernel__(smaller);
  return select__(p < 0.5, -y, y);
}

@elementwise real logit(real p) { return with_gradient__(logit_kernel__(p), p, inv(p * (1 - p))); }

@elementwise real inv_cloglog(real x) {
  return with_gradient__(-expm1_kernel__(-exp(x)), x, exp(min__(710.0, x) - exp(x)));
}

@elementwise real log1m_exp(real x) {
  real p = exp(x);
  real q = -expm1(x);
  return with_gradient__(log_or_log1m__(x > -log2(), q, p), x, -p / q);
}

@elementwise real log_sum_exp(real x, real y) {
  real gap = select__(x == y && is_inf(x), 0.0, x - y);
  real decay = logistic_decay__(gap);
  real larger = max__(x, y);
  return with_gradient__(larger + unit_log1p_kernel__(decay),
                         x, select__(larger == negative_infinity(), 0.0, inv_logit_given__(gap, decay)),
                         y, select__(larger == negative_infinity(), 0.0, inv_logit_given__(-gap, decay)));
}

@elementwise real log_diff_exp(real x, real y) {
  return x + log1m_exp(select__(y == negative_infinity(), y, y - x));
}

@elementwise real log_inv_logit_diff(real x, real y) {
  return log_inv_logit(x) + log1m_inv_logit(y) + log1m_exp(y - x);
}

real log_mix(real theta, real lp1, real lp2) {
  check_not_nan__(lp1, "lambda1");
  check_not_nan__(lp2, "lambda2");
  check_probability__(theta, "theta");
  if (theta > 0 && theta < 1) return log_sum_exp(log(theta) + lp1, log1m__(theta) + lp2);
  // The derivative in theta is finite at the ends, though that of its logarithm is not.
  real lp = select__(theta == 1, lp1, lp2);
  return lp + with_gradient__(0.0, theta, exp(lp1 - lp) - exp(lp2 - lp));
}

// The log probability of a binary outcome.
real log_bernoulli__(int outcome, real p) {
  return with_gradient__(log_or_log1m__(outcome, p, p), p, inv(select__(outcome, p, p - 1)));
}

@elementwise real binary_log_loss(int y, real y_hat) { return -log_bernoulli__(y != 0, y_hat); }
