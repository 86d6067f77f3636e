// The Gumbel, Weibull, Frechet and Rayleigh distributions.

real gumbel_lpdf(reals y, reals mu, reals beta) {
  check_normal__(y, mu, beta);
  real z = (y - mu) * inv(beta);
  return term__(-max__(z, -1000.0) - exp(-z), y, mu, beta) - term__(log(beta), beta);
}

real gumbel_tail__(real y, real mu, real beta, int is_upper) {
  check_normal__(y, mu, beta);
  if (is_inf(y)) return outer_tail__(y < 0, is_upper);
  return hazard_tail__((mu - y) * inv(beta), !is_upper);
}

real gumbel_cdf(reals y, reals mu, reals beta) { return exp(gumbel_tail__(y, mu, beta, 0)); }
real gumbel_lcdf(reals y, reals mu, reals beta) { return gumbel_tail__(y, mu, beta, 0); }
real gumbel_lccdf(reals y, reals mu, reals beta) { return gumbel_tail__(y, mu, beta, 1); }

real gumbel_rng(reals mu, reals beta) {
  check_location_scale__(mu, beta);
  return mu - beta * log(exponential_draw__());
}

real weibull_lpdf(reals y, reals alpha, reals sigma) {
  check_finite__(y, "Random variable");
  check_shape_scale__(alpha, sigma);
  if (y < 0) return term__(negative_infinity(), y, alpha, sigma);
  real hazard = y == 0 ? 0.0 : exp(alpha * (log(y) - log(sigma)));
  return term__(log(alpha), alpha) + term__(lmultiply(alpha - 1, y), y, alpha)
         - term__(alpha * log(sigma), alpha, sigma) - term__(hazard, y, alpha, sigma);
}

real weibull_tail__(real y, real alpha, real sigma, int is_upper) {
  check_nonnegative__(y, "Random variable");
  check_shape_scale__(alpha, sigma);
  if (y == 0 || is_inf(y)) return outer_tail__(y == 0, is_upper);
  return hazard_tail__(alpha * (log(y) - log(sigma)), is_upper);
}

real weibull_cdf(reals y, reals alpha, reals sigma) { return exp(weibull_tail__(y, alpha, sigma, 0)); }
real weibull_lcdf(reals y, reals alpha, reals sigma) { return weibull_tail__(y, alpha, sigma, 0); }
real weibull_lccdf(reals y, reals alpha, reals sigma) { return weibull_tail__(y, alpha, sigma, 1); }

real weibull_rng(reals alpha, reals sigma) {
  check_shape_scale__(alpha, sigma);
  return sigma * pow(exponential_draw__(), inv(alpha));
}

real frechet_lpdf(reals y, reals alpha, reals sigma) {
  check_positive__(y, "Random variable");
  check_shape_scale__(alpha, sigma);
  return term__(log(alpha), alpha) - term__((alpha + 1) * log(y), y, alpha) + term__(alpha * log(sigma), alpha, sigma)
         - term__(exp(alpha * (log(sigma) - log(y))), y, alpha, sigma);
}

real frechet_tail__(real y, real alpha, real sigma, int is_upper) {
  check_positive__(y, "Random variable");
  check_shape_scale__(alpha, sigma);
  if (is_inf(y)) return outer_tail__(0, is_upper);
  return hazard_tail__(alpha * (log(sigma) - log(y)), !is_upper);
}

real frechet_cdf(reals y, reals alpha, reals sigma) { return exp(frechet_tail__(y, alpha, sigma, 0)); }
real frechet_lcdf(reals y, reals alpha, reals sigma) { return frechet_tail__(y, alpha, sigma, 0); }
real frechet_lccdf(reals y, reals alpha, reals sigma) { return frechet_tail__(y, alpha, sigma, 1); }

real frechet_rng(reals alpha, reals sigma) {
  check_shape_scale__(alpha, sigma);
  return sigma * pow(exponential_draw__(), -inv(alpha));
}

real rayleigh_lpdf(reals y, reals sigma) {
  check_positive__(sigma, "Scale parameter");
  check_positive__(y, "Random variable");
  return term__(-0.5 * square(y * inv(sigma)), y, sigma) + term__(log(min__(y, 1e308)), y)
         - term__(2 * log(sigma), sigma);
}

real rayleigh_tail__(real y, real sigma, int is_upper) {
  check_nonnegative__(y, "Random variable");
  check_positive__(sigma, "Scale parameter");
  if (y == 0 || is_inf(y)) return outer_tail__(y == 0, is_upper);
  return is_upper ? -0.5 * square(y * inv(sigma)) : hazard_tail__(2 * log(y * inv(sigma)) - log2(), 0);
}

real rayleigh_cdf(reals y, reals sigma) { return exp(rayleigh_tail__(y, sigma, 0)); }
real rayleigh_lcdf(reals y, reals sigma) { return rayleigh_tail__(y, sigma, 0); }
real rayleigh_lccdf(reals y, reals sigma) { return rayleigh_tail__(y, sigma, 1); }

real rayleigh_rng(reals sigma) {
  check_positive_finite__(sigma, "Scale parameter");
  return sigma * sqrt(2 * exponential_draw__());
}
