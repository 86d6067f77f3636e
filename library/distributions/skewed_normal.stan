// The skew normal and exponentially modified normal distributions.

void check_skew_normal__(real y, real xi, real omega, real alpha) {
  check_normal__(y, xi, omega);
  check_finite__(alpha, "Shape parameter");
}

real skew_normal_lpdf(reals y, reals xi, reals omega, reals alpha) {
  check_skew_normal__(y, xi, omega, alpha);
  real z = (y - xi) * inv(omega);
  return term__(log2() + log_Phi__(alpha * z), y, xi, omega, alpha) - term__(0.5 * square(z), y, xi, omega)
         - term__(log(omega), omega) - term__(log_sqrt_two_pi__());
}

// The log cdf at -h with the shape a, for h, a >= 0. There Phi(-h) - 2 owens_t(h, a) cancels, so this integrates
// exp(-h^2 (1 + x^2) / 2) / (pi (1 + x^2)) from a to infinity.
@kernel real skew_normal_short_tail_kernel__(real h, real a) {
  real scale = 1 / (h * h * a + h + 1 / (1 + a));
  real total = 0;
  for (k in 0 : 450) {
    real t = scale * half_line_node__(k);
    real term = half_line_weight__(k) * exp(-h * h * t * (a + 0.5 * t)) / (1 + square(a + t));
    total += term;
    if (!(term > 1e-18 * total)) break;
  }
  return log(scale * total / pi()) - 0.5 * (h * h + square(a * h));
}

// The log cdf, built from positive parts. It loses relative accuracy only close to 0.
@kernel real skew_normal_lcdf_kernel__(real z, real alpha) {
  real y = skew_normal_short_tail_kernel__(abs__(z), abs__(alpha));
  if (alpha < 0) y = log_diff_exp(log2() + log_Phi__(-abs__(z)), y);
  if (z > 0) y = log_sum_exp(y, log(erf(z / sqrt2())));
  return y;
}

real skew_normal_tail__(real y, real xi, real omega, real alpha, int is_upper) {
  check_skew_normal__(y, xi, omega, alpha);
  if (is_inf(y)) return outer_tail__(y < 0, is_upper);
  real z = mirror__((y - xi) * inv(omega), is_upper);
  real a = mirror__(alpha, is_upper);
  real lcdf = skew_normal_lcdf_kernel__(z, a);
  if (lcdf > -0.1) lcdf = log1m_exp(skew_normal_lcdf_kernel__(-z, -a));
  return with_gradient__(lcdf, z, exp(log2() - log_sqrt_two_pi__() - 0.5 * z * z + log_Phi__(a * z) - lcdf),
                         a, -exp(-0.5 * (z * z + square(a * z)) - lcdf) / (pi() * (1 + a * a)));
}

real skew_normal_cdf(reals y, reals xi, reals omega, reals alpha) {
  return exp(skew_normal_tail__(y, xi, omega, alpha, 0));
}

real skew_normal_lcdf(reals y, reals xi, reals omega, reals alpha) {
  return skew_normal_tail__(y, xi, omega, alpha, 0);
}

real skew_normal_lccdf(reals y, reals xi, reals omega, reals alpha) {
  return skew_normal_tail__(y, xi, omega, alpha, 1);
}

real skew_normal_rng(reals xi, reals omega, reals alpha) {
  check_location_scale__(xi, omega);
  check_finite__(alpha, "Shape parameter");
  real folded = abs(normal__());
  return xi + omega * (alpha * folded + normal__()) / hypot(1.0, alpha);
}

// log(Phi(-t)) + t^2 / 2, for t >= 0.
real log_scaled_normal_tail__(real t) {
  real scaled = scaled_normal_tail__(t);
  real r = inv_square(t);
  real far = -(1 - r * (2 - r * (10 - r * (74 - r * (706 - r * 8162))))) / t;
  real smooth = with_gradient__(scaled, t, t * scaled - inv_sqrt_two_pi__());
  return with_gradient__(log(scaled), t, select__(t > 30, far, t - inv_sqrt_two_pi__() / smooth));
}

// The log of the density over lambda, at the standard score z and with v = lambda sigma.
real exp_mod_normal_core__(real z, real v) {
  return z < v ? log_scaled_normal_tail__(v - z) - 0.5 * z * z : v * (0.5 * v - z) + log_Phi__(z - v);
}

void check_exp_mod_normal__(real mu, real sigma, real lambda) {
  check_location_scale__(mu, sigma);
  check_positive_finite__(lambda, "Inv_scale parameter");
}

real exp_mod_normal_lpdf(reals y, reals mu, reals sigma, reals lambda) {
  check_not_nan__(y, "Random variable");
  check_exp_mod_normal__(mu, sigma, lambda);
  return term__(log2() + exp_mod_normal_core__((y - mu) * inv(sigma), lambda * sigma), y, mu, sigma, lambda)
         + term__(log(lambda), lambda) - term__(log2());
}

real exp_mod_normal_tail__(real y, real mu, real sigma, real lambda, int is_upper) {
  check_not_nan__(y, "Random variable");
  check_exp_mod_normal__(mu, sigma, lambda);
  if (is_inf(y)) return outer_tail__(y < 0, is_upper);
  real z = (y - mu) * inv(sigma);
  real v = lambda * sigma;
  real core = exp_mod_normal_core__(z, v);
  real gap = z < 0 ? log_scaled_normal_tail__(v - z) - log_scaled_normal_tail__(-z) : core - log_Phi__(z);
  real lcdf = log_Phi__(z) + log1m_exp(gap);
  if (!is_upper) return lcdf;
  return lcdf < -1 ? log1m_exp(lcdf) : log_sum_exp(log_Phi__(-z), core);
}

real exp_mod_normal_cdf(reals y, reals mu, reals sigma, reals lambda) {
  return exp(exp_mod_normal_tail__(y, mu, sigma, lambda, 0));
}

real exp_mod_normal_lcdf(reals y, reals mu, reals sigma, reals lambda) {
  return exp_mod_normal_tail__(y, mu, sigma, lambda, 0);
}

real exp_mod_normal_lccdf(reals y, reals mu, reals sigma, reals lambda) {
  return exp_mod_normal_tail__(y, mu, sigma, lambda, 1);
}

real exp_mod_normal_rng(reals mu, reals sigma, reals lambda) {
  check_exp_mod_normal__(mu, sigma, lambda);
  real centre = mu + sigma * normal__();
  return centre + exponential_draw__() / lambda;
}
