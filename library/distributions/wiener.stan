// The time at which a Wiener process first reaches its upper boundary. The helpers follow the literature, and
// describe the lower boundary: a is the separation, w = 1 - beta the start, v = -delta the drift and sv its standard
// deviation. The results are as exact as the method allows, so a requested precision is only checked.

// The log density at the decision time t. Each of the two series needs few terms on its side of t = 0.4 a^2.
real wiener_log_density__(real t, real a, real w, real v, real sv) {
  real u = t / (a * a);
  real log_driftless;
  if (u < 0.4) {
    real total = sum_of__(7, j, (w + 2 * (j - 4)) * exp(-2 * (j - 4) * (w + (j - 4)) / u));
    log_driftless = log(total) - 0.5 * w * w / u - 1.5 * log(u) - log_sqrt_two_pi__();
  } else {
    real total = sum_of__(4, k, k * sin(k * pi() * w) * exp(-0.5 * square(pi()) * (k * k - 1) * u));
    log_driftless = log(total) - 0.5 * square(pi()) * u + log_pi__();
  }
  real spread = sv * sv * t;
  return log_driftless - 2 * log(a) + (square(sv * a * w) - 2 * a * v * w - v * v * t) / (2 * (1 + spread))
         - 0.5 * log1p__(spread);
}

// The log of the mean over the drift of exp(c drift) Phi((side drift t - r) / sqrt(t)).
real wiener_image__(real t, real v, real sv, real r, real c, real side) {
  return c * (v + 0.5 * c * sv * sv) + log_Phi__((side * (v + c * sv * sv) * t - r) / sqrt(t * (1 + sv * sv * t)));
}

// By the method of images, whose terms alternate and shrink.
real wiener_log_cdf__(real t, real a, real w, real v, real sv) {
  real log_first = 0;
  real total = 0;
  for (k in 0 : (a > 0 ? 100000 : 0)) {
    real r = a * (k + (k % 2 == 0 ? w : 1 - w));
    real log_term = log_sum_exp(wiener_image__(t, v, sv, r, -r - a * w, 1), wiener_image__(t, v, sv, r, r - a * w, -1));
    if (k == 0) log_first = cancelling__(log_term);
    total += (k % 2 == 0 ? 1 : -1) * exp(log_term - log_first);
    if (!(log_term > log_first - 42)) break;
  }
  return log_first + log(total);
}

// By integrating the density, since the difference from the whole probability would cancel.
real wiener_log_ccdf__(real t, real a, real w, real v, real sv) {
  real decay_rate = 0.5 * (v * v + square(pi() / a));
  real scale = cancelling__(min__(max__(t, 0.05 * square(a * w)), inv(decay_rate)));
  real log_total = negative_infinity();
  for (k in 0 : 450) {
    real later = t + scale * half_line_node__(k);
    real log_term = log(scale * half_line_weight__(k)) + wiener_log_density__(later, a, w, v, sv);
    log_total = log_sum_exp(log_total, log_term);
    if (!(log_term > log_total - 42)) break;
  }
  return log_total;
}

// Kinds 0, 1 and 2 are the density, the cdf and its complement.
real wiener_log_of__(int kind, real t, real a, real w, real v, real sv) {
  if (kind == 0) return wiener_log_density__(t, a, w, v, sv);
  if (kind == 1) return wiener_log_cdf__(t, a, w, v, sv);
  return wiener_log_ccdf__(t, a, w, v, sv);
}

// The mean over a start that is uniform on an interval of width sw.
real wiener_over_starts__(int kind, real t, real a, real w, real v, real sv, real sw) {
  int reach = sw == 0 ? 0 : tanh_sinh_reach__();
  real log_total = negative_infinity();
  for (k in -reach : reach) {
    real log_term = wiener_log_of__(kind, t, a, w + sw * (tanh_sinh_node__(k) - 0.5), v, sv);
    log_total = log_sum_exp(log_total, log_term + (sw == 0 ? 0.0 : log(tanh_sinh_weight__(k))));
  }
  return log_total;
}

// The mean also over a further delay that is uniform on (0, st).
real wiener_over_delays__(int kind, real t, real a, real w, real v, real sv, real sw, real st) {
  int reach = st == 0 ? 0 : tanh_sinh_reach__();
  real width = st < t ? st : t;
  real log_total = negative_infinity();
  for (k in -reach : reach) {
    real log_term = wiener_over_starts__(kind, (t - width) + width * tanh_sinh_node__(k), a, w, v, sv, sw);
    log_total = log_sum_exp(log_total, log_term + (st == 0 ? 0.0 : log(tanh_sinh_weight__(k))));
  }
  if (st <= t) return log_total;
  // After a delay longer than t, the process has not begun.
  log_total += log(t / st);
  return kind == 2 ? log_sum_exp(log_total, log1m__(t / st) + wiener_over_starts__(2, 0, a, w, v, sv, sw)) : log_total;
}

void check_wiener__(real y, real alpha, real tau, real beta, real delta) {
  check_positive_finite__(alpha, "Boundary separation");
  check_nonnegative_finite__(tau, "Nondecision time");
  check_probability__(beta, "A-priori bias");
  check_finite__(delta, "Drift rate");
  check__(y > tau, "Random variable is ", y, ", but must be greater than nondecision time = ", tau);
}

void check_varying_wiener__(real y, real alpha, real tau, real beta, real delta, real var_delta) {
  check_wiener__(y, alpha, tau, beta, delta);
  check_finite__(y, "Random variable");
  check_positive__(beta, "A-priori bias");
  check_less__(beta, 1.0, "A-priori bias");
  check_nonnegative_finite__(var_delta, "Inter-trial variability in drift rate");
}

real full_wiener__(int kind, real y, real alpha, real tau, real beta, real delta, real var_delta, real var_beta,
                   real var_tau) {
  check_varying_wiener__(y, alpha, tau, beta, delta, var_delta);
  check_nonnegative__(var_beta, "Inter-trial variability in A-priori bias");
  check_less__(var_beta, 2 * min__(beta, 1 - beta), "Inter-trial variability in A-priori bias");
  check_nonnegative_finite__(var_tau, "Inter-trial variability in Nondecision time");
  return wiener_over_delays__(kind, y - tau, alpha, 1 - beta, -delta, var_delta, var_beta, var_tau);
}

real wiener_lpdf(reals y, reals alpha, reals tau, reals beta, reals delta) {
  check_wiener__(y, alpha, tau, beta, delta);
  check_positive__(tau, "Nondecision time");
  if (is_inf(y)) return term__(negative_infinity(), y, alpha, tau, beta, delta);
  return term__(wiener_log_density__(y - tau, alpha, 1 - beta, -delta, 0), y, alpha, tau, beta, delta);
}

real wiener_lpdf(reals y, reals alpha, reals tau, reals beta, reals delta, reals var_delta) {
  check_varying_wiener__(y, alpha, tau, beta, delta, var_delta);
  real lp = wiener_log_density__(y - tau, alpha, 1 - beta, -delta, var_delta);
  return term__(lp, y, alpha, tau, beta, delta, var_delta);
}

real wiener_lpdf(reals y, reals alpha, reals tau, reals beta, reals delta, reals var_delta, data real precision) {
  check_positive__(precision, "Precision");
  return wiener_lupdf(y | alpha, tau, beta, delta, var_delta);
}

real wiener_lpdf(reals y, reals alpha, reals tau, reals beta, reals delta, reals var_delta, reals var_beta,
                 reals var_tau) {
  real lp = full_wiener__(0, y, alpha, tau, beta, delta, var_delta, var_beta, var_tau);
  return term__(lp, y, alpha, tau, beta, delta, var_delta, var_beta, var_tau);
}

real wiener_lpdf(reals y, reals alpha, reals tau, reals beta, reals delta, reals var_delta, reals var_beta,
                 reals var_tau, data real precision) {
  check_positive__(precision, "Precision");
  return wiener_lupdf(y | alpha, tau, beta, delta, var_delta, var_beta, var_tau);
}

real wiener_lcdf_unnorm(reals y, reals alpha, reals tau, reals beta, reals delta) {
  check_varying_wiener__(y, alpha, tau, beta, delta, 0);
  return wiener_log_cdf__(y - tau, alpha, 1 - beta, -delta, 0);
}

real wiener_lcdf_unnorm(reals y, reals alpha, reals tau, reals beta, reals delta, data real precision) {
  check_positive__(precision, "Precision");
  return wiener_lcdf_unnorm(y, alpha, tau, beta, delta);
}

real wiener_lcdf_unnorm(reals y, reals alpha, reals tau, reals beta, reals delta, reals var_delta, reals var_beta,
                        reals var_tau) {
  return full_wiener__(1, y, alpha, tau, beta, delta, var_delta, var_beta, var_tau);
}

real wiener_lcdf_unnorm(reals y, reals alpha, reals tau, reals beta, reals delta, reals var_delta, reals var_beta,
                        reals var_tau, data real precision) {
  check_positive__(precision, "Precision");
  return wiener_lcdf_unnorm(y, alpha, tau, beta, delta, var_delta, var_beta, var_tau);
}

real wiener_lccdf_unnorm(reals y, reals alpha, reals tau, reals beta, reals delta) {
  check_varying_wiener__(y, alpha, tau, beta, delta, 0);
  return wiener_log_ccdf__(y - tau, alpha, 1 - beta, -delta, 0);
}

real wiener_lccdf_unnorm(reals y, reals alpha, reals tau, reals beta, reals delta, data real precision) {
  check_positive__(precision, "Precision");
  return wiener_lccdf_unnorm(y, alpha, tau, beta, delta);
}

real wiener_lccdf_unnorm(reals y, reals alpha, reals tau, reals beta, reals delta, reals var_delta, reals var_beta,
                         reals var_tau) {
  return full_wiener__(2, y, alpha, tau, beta, delta, var_delta, var_beta, var_tau);
}

real wiener_lccdf_unnorm(reals y, reals alpha, reals tau, reals beta, reals delta, reals var_delta, reals var_beta,
                         reals var_tau, data real precision) {
  check_positive__(precision, "Precision");
  return wiener_lccdf_unnorm(y, alpha, tau, beta, delta, var_delta, var_beta, var_tau);
}
