// The incomplete gamma and beta functions, on the log scale. A kernel sums the tail on whose side it converges, and
// carries the derivative of every step along. Its last argument picks the result: 0 for the log of that tail, or
// the position of an argument for the derivative in it. The other tail is the complement.

int most_terms__() { return 1000000; }

// The log of a tail, given that of the one that was summed.
real log_tail_from__(real log_summed, int is_summed) {
  return is_summed ? log_summed : log1m_exp(min__(0.0, log_summed));
}

// log(x^a exp(-x) / tgamma(a))
real log_gamma_front__(real a, real x) {
  real excess = (x - a) / a;
  real log_ratio = select__(excess > -0.5, log1p_kernel__(excess), log_kernel__(x) - log_kernel__(a));
  real far = a * log_ratio - (x - a) + 0.5 * log_kernel__(a) - log_sqrt_two_pi__() - stirling_remainder__(1 / a);
  return select__(a > 8, far, a * log_kernel__(x) - x - lgamma_kernel__(a));
}

// The lower tail by its series if x < a + 1, and otherwise the upper tail by Legendre's continued fraction.
@kernel real gamma_tail_kernel__(real a, real x, int result) {
  real ratio;  // Of the tail to the front.
  real slope;  // Of the log of the ratio, in a.
  if (x < a + 1 || x <= 0) {
    real term = 1;
    real term_slope = -1 / a;
    real total = 1;
    real total_slope = term_slope;
    for (k in 1 : most_terms__()) {
      real r = 1 / (a + k);
      term *= x * r;
      term_slope -= r;
      total += term;
      total_slope += term * term_slope;
      if (!(term > 1e-18 * total)) break;
    }
    ratio = total / a;
    slope = total_slope / total;
  } else {
    // Lentz's method: c and d are the ratios of successive numerators and of successive denominators.
    real c = (x - a) + 1;
    real c_slope = -1 / c;
    real d = positive_infinity();
    real d_slope = 0;
    ratio = 1 / c;
    slope = -c_slope;
    for (k in 1 : most_terms__()) {
      real above = k * (a - k);
      real below = (x - a) + (2 * k + 1);
      real next_c = below + above / c;
      real next_d = below + above / d;
      c_slope = ((k - above * c_slope) / c - 1) / next_c;
      d_slope = ((k - above * d_slope) / d - 1) / next_d;
      c = next_c;
      d = next_d;
      ratio *= d / c;
      slope += d_slope - c_slope;
      if (!(abs__(c - d) > 1e-15 * c || abs__(d_slope - c_slope) > 1e-15 * abs__(slope))) break;
    }
  }
  real y;
  if (result == 0) {
    y = log_gamma_front__(a, x) + log_kernel__(ratio);
  } else if (result == 1) {
    y = log_kernel__(x) - digamma_kernel__(a) + slope;
  } else {
    y = select__(x < a + 1, 1.0, -1.0) / (ratio * x);
  }
  return y;
}

// log(gamma_q(a, x)) if is_upper, and otherwise log(gamma_p(a, x)).
real log_gamma_tail__(real a, real x, int is_upper) {
  if (x == 0 || x == positive_infinity()) return (x == 0) == is_upper ? 0.0 : negative_infinity();
  real in_a = gamma_tail_kernel__(a, x, 1);
  real in_x = gamma_tail_kernel__(a, x, 2);
  if (higher_order__()) {
    // in_x is the density over the tail, up to its sign.
    in_x = smooth_only_in__(in_x, x, in_x * ((a - 1) / x - 1 - in_x), a);
    in_a = smooth_only_in__(in_a, x, in_x * (log(x) - digamma(a) - in_a), a);
  }
  real log_summed = with_gradient__(gamma_tail_kernel__(a, x, 0), a, in_a, x, in_x);
  return log_tail_from__(log_summed, (x < a + 1) != is_upper);
}

real incomplete_gamma__(real a, real x, int is_upper) {
  check__(!(a <= 0), "first argument (a) is ", a, ", but must be positive");
  check__(!(x < 0), "second argument (z) is ", x, ", but must be nonnegative");
  return exp(log_gamma_tail__(a, x, is_upper));
}

@elementwise real gamma_p(real a, real z) { return incomplete_gamma__(a, z, 0); }
@elementwise real gamma_q(real a, real z) { return incomplete_gamma__(a, z, 1); }

// The lower tail at x = inv_logit(w), for x < (a + 1) / (a + b + 2), by the continued fraction of DiDonato and
// Morris. Unlike the usual one, it keeps its digits when x is close to 1.
@kernel real beta_tail_kernel__(real a, real b, real w, int result) {
  real x = inv_logit(w);
  real y = inv_logit(-w);
  real da = result == 1;
  real db = result == 2;
  real lambda = a * y - b * x + 1;
  real lambda_slope = da * y - db * x;
  real c = a * lambda / (a + 1);
  real c_slope = da / (a * (a + 1)) + lambda_slope / lambda;
  real d = positive_infinity();
  real d_slope = 0;
  real fraction = c;
  real slope = c_slope;
  for (m in 1 : most_terms__()) {
    real r = 1 / (a + (2 * m - 1));
    real s = 1 / (a + (2 * m + 1));
    real common = (a + (m - 1)) * r * (a + b + (m - 1)) * r * m * x * x;
    real above = common * (b - m);
    real above_slope = above * (da / (a + (m - 1)) + (da + db) / (a + b + (m - 1)) - 2 * da * r) + common * db;
    real spread = lambda + m * (1 + y);
    real below = m + m * (b - m) * x * r + (a + m) * s * spread;
    real below_slope = m * x * r * (db - (b - m) * da * r) + s * (da * (m + 1) * s * spread + (a + m) * lambda_slope);
    real next_c = below + above / c;
    real next_d = below + above / d;
    c_slope = (below_slope + (above_slope - above * c_slope) / c) / next_c;
    d_slope = (below_slope + (above_slope - above * d_slope) / d) / next_d;
    c = next_c;
    d = next_d;
    fraction *= c / d;
    slope += c_slope - d_slope;
    if (!(abs__(c - d) > 1e-15 * abs__(c) || abs__(c_slope - d_slope) > 1e-15 * abs__(slope))) break;
  }
  real answer = fraction;
  if (result == 0) {
    answer = a * log_inv_logit(w) + b * log1m_inv_logit(w) - lbeta_kernel__(a, b) - log_kernel__(fraction);
  } else if (result == 1) {
    answer = log_inv_logit(w) + digamma_step__(a, b) - slope;
  } else if (result == 2) {
    answer = log1m_inv_logit(w) + digamma_step__(b, a) - slope;
  }
  return answer;
}

// The log of the upper or lower tail of beta(a, b) at inv_logit(w). Log odds keep the digits of both x and 1 - x.
real log_beta_tail__(real a, real b, real w, int is_upper) {
  if (is_inf(w)) return (w < 0) == is_upper ? 0.0 : negative_infinity();
  int is_mirrored = w > log_kernel__((a + 1) / (b + 1));
  real p = select__(is_mirrored, b, a);
  real q = select__(is_mirrored, a, b);
  real v = select__(is_mirrored, -w, w);
  real in_p = beta_tail_kernel__(p, q, v, 1);
  real in_q = beta_tail_kernel__(p, q, v, 2);
  real in_v = beta_tail_kernel__(p, q, v, 3);
  if (higher_order__()) {
    // in_v is the density of the log odds over the tail.
    in_v = smooth_only_in__(in_v, v, in_v * (p * inv_logit(-v) - q * inv_logit(v) - in_v), p + q);
    in_p = smooth_only_in__(in_p, v, in_v * (log_inv_logit(v) + digamma_step__(p, q) - in_p), p + q);
    in_q = smooth_only_in__(in_q, v, in_v * (log1m_inv_logit(v) + digamma_step__(q, p) - in_q), p + q);
  }
  real log_summed = with_gradient__(beta_tail_kernel__(p, q, v, 0), p, in_p, q, in_q, v, in_v);
  return log_tail_from__(log_summed, is_mirrored == is_upper);
}

// logit(p), without a derivative where it is infinite.
real log_odds__(real p) {
  return with_gradient__(logit_kernel__(p), p, select__(p == 0 || p == 1, 0.0, inv(p * (1 - p))));
}

real inc_beta(real a, real b, real x) {
  check_nonnegative__(a, "a");
  check_nonnegative__(b, "b");
  check__(a + b > 0, "a and b are 0, but one must be positive");
  check_probability__(x, "x");
  if (a == 0 || b == 0) return a == 0;
  return exp(log_beta_tail__(a, b, log_odds__(x), 0));
}

real inv_inc_beta(real a, real b, real p) {
  check_positive__(a, "a");
  check_positive__(b, "b");
  check_probability__(p, "p");
  real x = host__("inverse_incomplete_beta", a, b, p);
  if (x > 0 && x < 1) {
    // The derivatives of a Newton step from the root are those of the root.
    real fixed = value__(x);
    real log_density = value__((a - 1) * log(fixed) + (b - 1) * log1m__(fixed) - lbeta__(a, b));
    real residual = p - exp(log_beta_tail__(a, b, logit(fixed), 0));
    return with_gradient__(x, residual, exp(-log_density));
  }
  return x;
}

// log P(Y < X) for Y ~ beta(a, b) and X ~ beta(c, d). Raising a by 1 lowers the probability by h / a, where
// h = beta(a + c, b + d) / (beta(a, b) beta(c, d)), and raising d does likewise. Doing both in turn gives a series
// of positive terms that fall geometrically.
@kernel real beta_race_kernel__(real a, real b, real c, real d, int result) {
  real da = result == 1;
  real db = result == 2;
  real dc = result == 3;
  real dd = result == 4;
  real h = 1;
  real h_slope = 0;
  real total = 0;
  real total_slope = 0;
  for (k in 0 : most_terms__()) {
    real ak = a + k;
    real dk = d + k;
    real whole = ak + b + c + dk;
    total += h / ak;
    total_slope += h / ak * (h_slope - da / ak);
    h *= (ak + c) / whole * (ak + b) / ak;
    h_slope += (da + dc) / (ak + c) + (da + db) / (ak + b) - da / ak - 1 / whole;
    total += h / dk;
    total_slope += h / dk * (h_slope - dd / dk);
    h *= (dk + b) / (whole + 1) * (dk + c) / dk;
    h_slope += (dd + db) / (dk + b) + (dd + dc) / (dk + c) - dd / dk - 1 / (whole + 1);
    if (!(h > 1e-18 * total * min__(ak, dk))) break;
  }
  return select__(result == 0, log_kernel__(total), total_slope / total);
}

// log P(Y < X) if is_upper, and otherwise log P(Y > X).
real log_beta_race__(real a, real b, real c, real d, int is_upper) {
  int is_mirrored = a * d < b * c;
  real p = select__(is_mirrored, c, a);
  real q = select__(is_mirrored, d, b);
  real r = select__(is_mirrored, a, c);
  real s = select__(is_mirrored, b, d);
  real log_series = with_gradient__(beta_race_kernel__(p, q, r, s, 0),
                                    p, beta_race_kernel__(p, q, r, s, 1), q, beta_race_kernel__(p, q, r, s, 2),
                                    r, beta_race_kernel__(p, q, r, s, 3), s, beta_race_kernel__(p, q, r, s, 4));
  real log_h = lbeta__(a + c, b + d) - lbeta__(a, b) - lbeta__(c, d);
  return log_tail_from__(log_h + log_series, is_mirrored != is_upper);
}
