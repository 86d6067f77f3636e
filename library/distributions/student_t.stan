// Student's t and Cauchy distributions.

void check_student_t__(real nu, real mu, real sigma) {
  check_positive_finite__(nu, "Degrees of freedom parameter");
  check_location_scale__(mu, sigma);
}

real student_t_lpdf(reals y, reals nu, reals mu, reals sigma) {
  check_not_nan__(y, "Random variable");
  check_student_t__(nu, mu, sigma);
  return term__(-0.5 * (nu + 1) * log1p__(square((y - mu) * inv(sigma)) * inv(nu)), y, nu, mu, sigma)
         + term__(lgamma_step__(0.5 * nu, 0.5) - 0.5 * log(nu), nu) - term__(log(sigma), sigma)
         - term__(0.5 * log_pi__());
}

// A hypergeometric series. Near 0 the higher derivatives of the general form lose all their digits.
real central_student_t_cdf__(real z, real nu) {
  real series = 1;
  for (k in 0 : 9) series = 1 + series * (0.5 * nu + 9.5 - k) / (10.5 - k) * z * z / (nu + z * z);
  return 0.5 + z * exp(student_t_lpdf(z | nu, 0, 1)) * series;
}

real student_t_tail__(real y, real nu, real mu, real sigma, int is_upper) {
  check_not_nan__(y, "Random variable");
  check_student_t__(nu, mu, sigma);
  if (is_inf(y)) return outer_tail__(y < 0, is_upper);
  real z = mirror__((y - mu) * inv(sigma), is_upper);
  if (higher_order__() && z * z < 0.01 * min__(1.0, nu)) return log(central_student_t_cdf__(z, nu));
  // Staying off 0 changes no digit of the value, and keeps the derivative.
  real distance = with_gradient__(max__(abs__(z), 1e-30), z, select__(z < 0, -1.0, 1.0));
  real log_smaller = log_beta_tail__(0.5 * nu, 0.5, log(nu) - 2 * log(distance), 0) - log2();
  return log_tail_from__(log_smaller, z < 0);
}

real student_t_cdf(reals y, reals nu, reals mu, reals sigma) { return exp(student_t_tail__(y, nu, mu, sigma, 0)); }
real student_t_lcdf(reals y, reals nu, reals mu, reals sigma) { return student_t_tail__(y, nu, mu, sigma, 0); }
real student_t_lccdf(reals y, reals nu, reals mu, reals sigma) { return student_t_tail__(y, nu, mu, sigma, 1); }

real student_t_rng(reals nu, reals mu, reals sigma) {
  check_student_t__(nu, mu, sigma);
  real z = normal__();
  return mu + sigma * z * sqrt(0.5 * nu) * exp(-0.5 * log_gamma_draw__(0.5 * nu));
}

real cauchy_lpdf(reals y, reals mu, reals sigma) {
  check_not_nan__(y, "Random variable");
  check_location_scale__(mu, sigma);
  return term__(-log1p__(square((y - mu) * inv(sigma))), y, mu, sigma) - term__(log(sigma), sigma) - term__(log_pi__());
}

real cauchy_tail__(real y, real mu, real sigma, int is_upper) {
  check_not_nan__(y, "Random variable");
  check_location_scale__(mu, sigma);
  real z = mirror__(standardize__(y, mu, sigma), is_upper);
  real smaller = atan2(1.0, select__(z < 0, -z, z)) / pi();
  real cosine = inv(hypot(1.0, z));
  real slope = cosine / (pi() * select__(z < 0, smaller, 1 - smaller)) * cosine;
  return with_gradient__(log_or_log1m__(z < 0, smaller, smaller), z, select__(is_inf(z), 0.0, slope));
}

real cauchy_cdf(reals y, reals mu, reals sigma) { return exp(cauchy_tail__(y, mu, sigma, 0)); }
real cauchy_lcdf(reals y, reals mu, reals sigma) { return cauchy_tail__(y, mu, sigma, 0); }
real cauchy_lccdf(reals y, reals mu, reals sigma) { return cauchy_tail__(y, mu, sigma, 1); }

real cauchy_rng(reals mu, reals sigma) {
  check_location_scale__(mu, sigma);
  return mu + sigma * tan(pi() * (uniform__() - 0.5));
}
