// The double exponential distribution, and its skewed form.

real double_exponential_lpdf(reals y, reals mu, reals sigma) {
  check_finite__(y, "Random variable");
  check_location_scale__(mu, sigma);
  return term__(-abs(y - mu) * inv(sigma), y, mu, sigma) - term__(log(sigma), sigma) - term__(log2());
}

real double_exponential_cdf(reals y, reals mu, reals sigma) { return skew_double_exponential_cdf(y | mu, sigma, 0.5); }

real double_exponential_lcdf(reals y, reals mu, reals sigma) {
  return skew_double_exponential_tail__(y, mu, sigma, 0.5, 0);
}

real double_exponential_lccdf(reals y, reals mu, reals sigma) {
  return skew_double_exponential_tail__(y, mu, sigma, 0.5, 1);
}

real double_exponential_rng(reals mu, reals sigma) { return skew_double_exponential_rng(mu, sigma, 0.5); }

void check_skew_double_exponential__(real mu, real sigma, real tau) {
  check_location_scale__(mu, sigma);
  check_probability__(tau, "Skewness parameter");
}

real skew_double_exponential_lpdf(reals y, reals mu, reals sigma, reals tau) {
  check_not_nan__(y, "Random variable");
  check_skew_double_exponential__(mu, sigma, tau);
  return term__(-2 * select__(y < mu, 1 - tau, tau) * abs(y - mu) * inv(sigma), y, mu, sigma, tau)
         + term__(log(tau) + log1m__(tau), tau) - term__(log(sigma), sigma) + term__(log2());
}

real skew_double_exponential_tail__(real y, real mu, real sigma, real tau, int is_upper) {
  check_not_nan__(y, "Random variable");
  check_skew_double_exponential__(mu, sigma, tau);
  if (is_inf(y)) return outer_tail__(y < 0, is_upper);
  real log_beyond = log_bernoulli__(y < mu, tau) + 2 * select__(y < mu, 1 - tau, -tau) * (y - mu) * inv(sigma);
  return log_tail_from__(log_beyond, (y < mu) != is_upper);
}

real skew_double_exponential_cdf(reals y, reals mu, reals sigma, reals tau) {
  return exp(skew_double_exponential_tail__(y, mu, sigma, tau, 0));
}

real skew_double_exponential_lcdf(reals y, reals mu, reals sigma, reals tau) {
  return skew_double_exponential_tail__(y, mu, sigma, tau, 0);
}

real skew_double_exponential_lccdf(reals y, reals mu, reals sigma, reals tau) {
  return skew_double_exponential_tail__(y, mu, sigma, tau, 1);
}

real skew_double_exponential_rng(reals mu, reals sigma, reals tau) {
  check_skew_double_exponential__(mu, sigma, tau);
  real rate = uniform__() < tau ? tau - 1 : tau;
  return mu + 0.5 * sigma * exponential_draw__() / rate;
}
