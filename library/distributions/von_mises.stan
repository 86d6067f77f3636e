// The von Mises distribution. As in Stan, its cdf starts at -pi, wherever the mode is.

real von_mises_lpdf(reals y, reals mu, reals kappa) {
  check_finite__(y, "Random variable");
  check_finite__(mu, "Location parameter");
  check_nonnegative_finite__(kappa, "Scale parameter");
  return term__(kappa * cos(y - mu), y, mu, kappa) - term__(log_bessel_i__(0, kappa), kappa)
         - term__(2 * log_sqrt_two_pi__());
}

// 1 - cos(t)
real versine__(real t) { return 2 * square(sin(0.5 * t)); }

// The log of the integral of exp(-kappa versine(t)) over an arc inside [-2 pi, 2 pi] for result 0, and its derivative
// in kappa for result 1. Each half turn, on which the integrand is monotone, is integrated for as long as it matters.
@kernel real von_mises_arc_kernel__(real start, real length, real kappa, int result) {
  real log_total = negative_infinity();
  real slope = 0;
  for (turn in -2 : 1) {
    real first = max__(0.0, turn * pi() - start);
    real last = min__(length, (turn + 1) * pi() - start);
    if (last > first) {
      real nearest = and__(turn, 1) == 0 ? (start - turn * pi()) + first : ((turn + 1) * pi() - start) - last;
      real least = versine__(nearest);
      real reach = 0.5 * least + 20 / kappa;
      real width = reach < 1 ? min__(last - first, 2 * asin(sqrt(reach)) - nearest) : last - first;
      real total = 0;
      real moment = 0;
      for (k in -tanh_sinh_reach__() : tanh_sinh_reach__()) {
        real half_step = 0.5 * width * tanh_sinh_node__(k);
        real rise = 2 * sin(nearest + half_step) * sin(half_step);
        real term = tanh_sinh_weight__(k) * exp(-kappa * rise);
        total += term;
        moment += term * rise;
      }
      real log_piece = log(width * total) - kappa * least;
      slope += inv_logit(log_piece - log_total) * (-least - moment / total - slope);
      log_total = log_sum_exp(log_total, log_piece);
    }
  }
  return select__(result == 0, log_total, slope);
}

real log_von_mises_arc__(real start, real length, real kappa) {
  real y = von_mises_arc_kernel__(start, length, kappa, 0);
  real at_end = exp(-kappa * versine__(start + length) - y);
  // The difference of the integrand at the two ends, without cancellation on a short arc.
  real rise = 2 * kappa * sin(start + 0.5 * length) * sin(0.5 * length);
  real change = select__(rise > 0, exp(-kappa * versine__(start) - y), -at_end) * expm1(-abs(rise));
  return with_gradient__(y, start, change, length, at_end, kappa, von_mises_arc_kernel__(start, length, kappa, 1));
}

real von_mises_tail__(real y, real mu, real kappa, int is_upper) {
  check_bounded__(y, -pi(), pi(), "Random variable");
  check_finite__(mu, "Location parameter");
  check_positive_finite__(kappa, "Scale parameter");
  if (abs__(y) == pi()) return outer_tail__(y < 0, is_upper);
  real mode = mu - 2 * pi() * rint__(mu / (2 * pi()));
  // The arc above y is taken backwards from pi, where the integrand is the same.
  real log_odds = log_von_mises_arc__(-pi() - mode, pi() + y, kappa)
                  - log_von_mises_arc__(mode - pi(), pi() - y, kappa);
  return log_inv_logit(mirror__(log_odds, is_upper));
}

real von_mises_cdf(reals y, reals mu, reals kappa) { return exp(von_mises_tail__(y, mu, kappa, 0)); }
real von_mises_lcdf(reals y, reals mu, reals kappa) { return von_mises_tail__(y, mu, kappa, 0); }
real von_mises_lccdf(reals y, reals mu, reals kappa) { return von_mises_tail__(y, mu, kappa, 1); }

// After Best and Fisher. As in Stan, the draw is within pi of mu modulo 2 pi.
real von_mises_rng(reals mu, reals kappa) {
  check_finite__(mu, "Location parameter");
  check_nonnegative_finite__(kappa, "Scale parameter");
  // Their envelope's parameter r is 1 + 1 / spread, in which form it keeps its digits at any kappa.
  real root = hypot(1.0, 2 * kappa);
  real spread = 2 * kappa / (1 + 1 / (root + 2 * kappa));
  real angle = 0;
  for (attempt in 1 : most_attempts__()) {
    angle = 2 * atan(tan(pi() * (uniform__() - 0.5)) / sqrt(1 + 2 * spread));
    real c = 0.5 * (1 + 1 / (root + 2 * kappa)) + kappa * versine__(angle);
    if (-exponential_draw__() <= log(c) + 1 - c) break;
  }
  return angle + mu - 2 * pi() * floor(mu / (2 * pi()));
}
