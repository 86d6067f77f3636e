// The logistic and log-logistic distributions.

real logistic_lpdf(reals y, reals mu, reals sigma) {
  check_finite__(y, "Random variable");
  check_location_scale__(mu, sigma);
  real z = (y - mu) * inv(sigma);
  // With expm1, the derivative keeps its digits around the mode.
  real drop = expm1_kernel__(-abs__(z));
  real slope = with_gradient__(sign__(z) * drop / (2 + drop), z, -2 * inv_logit(z) * inv_logit(-z));
  return term__(with_gradient__(-abs__(z) - 2 * unit_log1p_kernel__(1 + drop), z, slope), y, mu, sigma)
         - term__(log(sigma), sigma);
}

real logistic_tail__(real y, real mu, real sigma, int is_upper) {
  check_not_nan__(y, "Random variable");
  check_location_scale__(mu, sigma);
  if (is_inf(y)) return outer_tail__(y < 0, is_upper);
  return log_inv_logit(mirror__((y - mu) * inv(sigma), is_upper));
}

real logistic_cdf(reals y, reals mu, reals sigma) { return exp(logistic_tail__(y, mu, sigma, 0)); }
real logistic_lcdf(reals y, reals mu, reals sigma) { return logistic_tail__(y, mu, sigma, 0); }
real logistic_lccdf(reals y, reals mu, reals sigma) { return logistic_tail__(y, mu, sigma, 1); }

real logistic_rng(reals mu, reals sigma) {
  check_location_scale__(mu, sigma);
  return mu + sigma * logit(uniform__());
}

real loglogistic_lpdf(reals y, reals alpha, reals beta) {
  check_positive_finite__(y, "Random variable");
  check_shape_scale__(beta, alpha);
  return term__((beta - 1) * log(y) - 2 * log1p_exp(beta * (log(y) - log(alpha))), y, alpha, beta)
         + term__(log(beta) - beta * log(alpha), alpha, beta);
}

real loglogistic_cdf(reals y, reals alpha, reals beta) {
  check_nonnegative__(y, "Random variable");
  check_shape_scale__(beta, alpha);
  if (y == 0 || is_inf(y)) return y > 0;
  return inv_logit(beta * (log(y) - log(alpha)));
}

real loglogistic_rng(reals alpha, reals beta) {
  check_shape_scale__(beta, alpha);
  return alpha * exp(logit(uniform__()) / beta);
}
