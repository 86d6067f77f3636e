// The error function, and the cdf and quantiles of the standard normal distribution.

real inv_sqrt_pi__() { return 0.5641895835477563; }
real inv_sqrt_two_pi__() { return 0.3989422804014327; }

// exp(x^2) erfc(x), for x >= 0.
@kernel real erfcx_kernel__(real x) {
  return select__(x > 1e9, inv_sqrt_pi__(), erfcx_numerator__(x)) / select__(x > 1e9, x, erfcx_denominator__(x));
}

// exp(-scale x^2) for a scale of 1 or 0.5, without the error of rounding x^2.
@kernel real gaussian_kernel__(real x, real scale) {
  real a = min__(40.0, abs__(x));
  real head = high_half__(a);
  return long_exp__(-scale * head * head, scale * (head - a) * (head + a));
}

real gaussian__(real x, real scale) {
  real y = gaussian_kernel__(x, scale);
  real rate = -2 * scale * x;
  return with_gradient__(y, x, rate * with_gradient__(y, x, rate * y));
}

@kernel real erfc_kernel__(real x) {
  real tail = erfcx_kernel__(abs__(x)) * gaussian_kernel__(x, 1);
  return select__(x < 0, 2 - tail, tail);
}

@kernel real erf_kernel__(real x) {
  return select__(abs__(x) < 1, x * erf_polynomial__(x * x), with_sign__(1 - erfc_kernel__(abs__(x)), x));
}

@elementwise real erf(real x) { return with_gradient__(erf_kernel__(x), x, 2 * inv_sqrt_pi__() * gaussian__(x, 1)); }
@elementwise real erfc(real x) { return with_gradient__(erfc_kernel__(x), x, -2 * inv_sqrt_pi__() * gaussian__(x, 1)); }

real normal_density__(real z) { return inv_sqrt_two_pi__() * gaussian__(z, 0.5); }

// Phi(-|z|) exp(z^2 / 2), without a derivative.
real scaled_normal_tail__(real z) { return 0.5 * erfcx_kernel__(abs__(z) * (0.5 * sqrt2())); }

// Without the check.
real Phi__(real z) {
  real tail = scaled_normal_tail__(z) * gaussian_kernel__(z, 0.5);
  return with_gradient__(select__(z < 0, tail, 1 - tail), z, normal_density__(z));
}

@elementwise real Phi(real z) {
  check_not_nan__(z, "x");
  return Phi__(z);
}

// log(Phi(z)). Its derivative is 0 at both infinities, so that an absent bound adds nothing to a gradient.
real log_Phi__(real z) {
  real scaled = scaled_normal_tail__(z);
  real decay = gaussian_kernel__(z, 0.5);
  real y = log_or_log1m__(z < 0, scaled, scaled * decay) - select__(z < 0, 0.5 * z * z, 0.0);
  real ratio = inv_sqrt_two_pi__() * select__(z < 0, 1.0, decay) / select__(z < 0, scaled, 1 - scaled * decay);
  real slope = select__(z == negative_infinity(), 0.0, ratio);
  return with_gradient__(y, z, with_gradient__(slope, z, select__(is_inf(z), 0.0, -slope * (z + slope))));
}

@elementwise real Phi_approx(real x) { return inv_logit(x * fma__(0.07056 * x, x, 1.5976)); }

// inv_Phi(0.5 + q), given also the log of the smaller tail, down to -784.
@kernel real normal_quantile_kernel__(real q, real log_tail) {
  real c = 0.1875 - q * q;
  real t = sqrt__(-log_tail) - 1.5;
  real z = select__(c > 0, abs__(q) * central_quantile_numerator__(c), tail_quantile_numerator__(t))
           / select__(c > 0, central_quantile_denominator__(c), tail_quantile_denominator__(t));
  return with_sign__(select__(is_inf(t), t, z), q);
}

// The quantile z of p, with its derivatives.
real as_normal_quantile__(real z, real p) {
  return with_gradient__(z, p, inv(normal_density__(with_gradient__(z, p, inv(normal_density__(z))))));
}

@elementwise real inv_Phi(real p) {
  check_probability__(p, "Probability variable");
  return as_normal_quantile__(normal_quantile_kernel__(p - 0.5, log_kernel__(min__(1 - p, p))), p);
}

@elementwise real std_normal_qf(real p) { return inv_Phi(p); }

@elementwise real inv_erfc(real x) {
  check_domain__(x, 0, 2, "x");
  real z = normal_quantile_kernel__(0.5 * (x - 1), log_kernel__(min__(2 - x, x)) - log2());
  return -0.5 * sqrt2() * as_normal_quantile__(z, 0.5 * x);
}

@kernel real normal_log_quantile_kernel__(real log_p) {
  real q = 0.5 * expm1_kernel__((log_p + log2_head__()) + log2_tail__());
  real z = normal_quantile_kernel__(q, select__(q < 0, log_p, log_kernel__(-expm1_kernel__(log_p))));
  if (log_p < -780 && log_p > negative_infinity()) {
    // Each step towards z^2 / 2 = log(scaled tail) - log_p gains three digits.
    z = -sqrt2() * sqrt__(-log_p);
    for (i in 1 : 5) {
      z = -sqrt2() * sqrt__(log_kernel__(scaled_normal_tail__(z)) - log_p);
    }
  }
  return z;
}

@elementwise real std_normal_log_qf(real log_p) {
  check_less_or_equal__(log_p, 0.0, "Log probability variable");
  real z = normal_log_quantile_kernel__(log_p);
  real slope = select__(z < 0, scaled_normal_tail__(z) / inv_sqrt_two_pi__(), exp(log_p) / normal_density__(z));
  return with_gradient__(z, log_p, with_gradient__(slope, log_p, slope * (1 + z * slope)));
}
