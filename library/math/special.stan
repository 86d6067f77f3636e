// Bessel and Lambert functions, and Owen's T.

@elementwise real bessel_first_kind(int v, real x) {
  check_not_nan__(x, "z");
  return with_gradient__(host__("bessel_j", v, x),
                         x, 0.5 * (host__("bessel_j", v - 1, x) - host__("bessel_j", v + 1, x)));
}

@elementwise real bessel_second_kind(int v, real x) {
  check__(!(x <= 0), "z is ", x, ", but must be positive");
  return with_gradient__(host__("bessel_y", v, x),
                         x, 0.5 * (host__("bessel_y", v - 1, x) - host__("bessel_y", v + 1, x)));
}

@elementwise real modified_bessel_first_kind(int v, real x) {
  check_not_nan__(x, "z");
  return with_gradient__(host__("bessel_i", v, x),
                         x, 0.5 * (host__("bessel_i", v - 1, x) + host__("bessel_i", v + 1, x)));
}

@elementwise real modified_bessel_second_kind(int v, real x) {
  check__(!(x <= 0), "z is ", x, ", but must be positive");
  return with_gradient__(host__("bessel_k", v, x),
                         x, -0.5 * (host__("bessel_k", v - 1, x) + host__("bessel_k", v + 1, x)));
}

// log I(v, z) for result 0, and its derivative in v or z for 1 or 2: by Hankel's expansion where that is exact, and
// otherwise by the power series.
@kernel real log_bessel_i_kernel__(real v, real z, int result) {
  real term = 1;
  real term_slope = 0;
  real rest = 0;  // The sum without its first term.
  real v_slope = 0;
  real moment = 0;
  real y;
  if (abs__(z) > 40 + 0.5 * v * v) {
    for (k in 1 : 40) {
      real factor = (square(k - 0.5) - v * v) / (2 * k * z);
      term_slope = term_slope * factor - term * v / (k * z);
      term *= factor;
      rest += term;
      v_slope += term_slope;
      moment += k * term;
      if (abs__(term) + abs__(term_slope) < 1e-22) break;
    }
    y = select__(result == 0, z - 0.5 * log_kernel__(z) - log_sqrt_two_pi__() + log1p_kernel__(rest),
                 select__(result == 1, v_slope / (1 + rest), 1 - (0.5 + moment / (1 + rest)) / z));
  } else {
    real log_scale = 0;
    for (k in 1 : 100 * most_terms__()) {
      term *= 0.25 * z * z / (k * (v + k));
      term_slope -= 1 / (v + k);
      rest += term;
      v_slope += term * term_slope;
      moment += k * term;
      if (!(term > 1e-18 * rest)) break;
      if (rest > 1e200) {
        term *= 1e-150;
        rest *= 1e-150;
        v_slope *= 1e-150;
        moment *= 1e-150;
        log_scale += 150;
      }
    }
    real log_half_z = log_kernel__(0.5 * z);
    if (result == 0) {
      y = select__(v == 0, 0.0, v * log_half_z) - lgamma_kernel__(v + 1) + log1p_kernel__(rest) + log_scale * log10();
    } else if (result == 1) {
      y = log_half_z - digamma_kernel__(v + 1) + v_slope / (1 + rest);
    } else {
      y = select__(v == 0 && z == 0, 0.0, (v + 2 * moment / (1 + rest)) / z);
    }
  }
  return select__(result == 0 && z == positive_infinity(), z, y);
}

real log_bessel_i__(real v, real z) {
  real slope = log_bessel_i_kernel__(v, z, 2);
  // The second derivative comes from Bessel's equation.
  return with_gradient__(log_bessel_i_kernel__(v, z, 0), v, log_bessel_i_kernel__(v, z, 1),
                         z, smooth_only_in__(slope, z, 1 + square(v / z) - slope * (inv(z) + slope), v));
}

@elementwise real log_modified_bessel_first_kind(real v, real z) {
  check_greater_or_equal__(v, -1.0, "first argument (order)");
  check_nonnegative__(z, "second argument (variable)");
  return log_bessel_i__(select__(v == -1, 1.0, v), z);
}

@elementwise real owens_t(real h, real a) {
  real decay = gaussian__(h, 0.5);
  return with_gradient__(host__("owens_t", h, a), h, -0.5 * inv_sqrt_two_pi__() * decay * erf(a * h / sqrt2()),
                         a, decay * gaussian__(a * h, 0.5) / (2 * pi() * (1 + a * a)));
}

real as_lambert_w__(real w, real x) { return with_gradient__(w, x, select__(x == 0, 1.0, w / x / (1 + w))); }

@elementwise real lambert_w0(real x) {
  check_domain__(x, -0.36787944117144233, positive_infinity(), "x");
  return as_lambert_w__(host__("lambert_w0", x), x);
}

@elementwise real lambert_wm1(real x) {
  check_domain__(x, -0.36787944117144233, 0, "x");
  return as_lambert_w__(host__("lambert_wm1", x), x);
}
