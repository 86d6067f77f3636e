// The normal and lognormal distributions.

void check_normal__(real y, real mu, real sigma) {
  check_not_nan__(y, "Random variable");
  check_finite__(mu, "Location parameter");
  check_positive__(sigma, "Scale parameter");
}

real normal_lpdf(reals y, reals mu, reals sigma) {
  check_normal__(y, mu, sigma);
  return term__(-0.5 * square((y - mu) * inv(sigma)), y, mu, sigma) - term__(log(sigma), sigma)
         - term__(log_sqrt_two_pi__());
}

real normal_cdf(reals y, reals mu, reals sigma) {
  check_normal__(y, mu, sigma);
  return Phi__(standardize__(y, mu, sigma));
}

real normal_tail__(real y, real mu, real sigma, int is_upper) {
  check_normal__(y, mu, sigma);
  return log_Phi__(mirror__(standardize__(y, mu, sigma), is_upper));
}

real normal_lcdf(reals y, reals mu, reals sigma) { return normal_tail__(y, mu, sigma, 0); }
real normal_lccdf(reals y, reals mu, reals sigma) { return normal_tail__(y, mu, sigma, 1); }

real normal_rng(reals mu, reals sigma) {
  check_location_scale__(mu, sigma);
  return mu + sigma * normal__();
}

real std_normal_lpdf(reals y) {
  check_not_nan__(y, "Random variable");
  return term__(-0.5 * square(y), y) - term__(log_sqrt_two_pi__());
}

real std_normal_cdf(reals y) {
  check_not_nan__(y, "Random variable");
  return Phi__(y);
}

real std_normal_lcdf(reals y) { return normal_tail__(y, 0, 1, 0); }
real std_normal_lccdf(reals y) { return normal_tail__(y, 0, 1, 1); }
real std_normal_rng() { return normal__(); }

real lognormal_lpdf(reals y, reals mu, reals sigma) {
  check_nonnegative__(y, "Random variable");
  check_location_scale__(mu, sigma);
  if (y == 0) return term__(negative_infinity(), y, mu, sigma);
  // Stan keeps this constant.
  return term__(-0.5 * square((log(y) - mu) * inv(sigma)) - log_sqrt_two_pi__(), y, mu, sigma)
         - term__(log(sigma), sigma) - term__(log(y), y);
}

real lognormal_tail__(real y, real mu, real sigma, int is_upper) {
  check_nonnegative__(y, "Random variable");
  check_location_scale__(mu, sigma);
  if (y == 0) return outer_tail__(1, is_upper);
  return log_Phi__(mirror__(standardize__(log(y), mu, sigma), is_upper));
}

real lognormal_cdf(reals y, reals mu, reals sigma) { return exp(lognormal_tail__(y, mu, sigma, 0)); }
real lognormal_lcdf(reals y, reals mu, reals sigma) { return lognormal_tail__(y, mu, sigma, 0); }
real lognormal_lccdf(reals y, reals mu, reals sigma) { return lognormal_tail__(y, mu, sigma, 1); }
real lognormal_rng(reals mu, reals sigma) { return exp(normal_rng(mu, sigma)); }
