// The uniform distributions, on an interval and on a range of integers.

void check_uniform__(real alpha, real beta) {
  check_finite__(alpha, "Lower bound parameter");
  check_finite__(beta, "Upper bound parameter");
  check_greater__(beta, alpha, "Upper bound parameter");
}

real uniform_lpdf(reals y, reals alpha, reals beta) {
  check_not_nan__(y, "Random variable");
  check_uniform__(alpha, beta);
  return term__(select__(y < alpha || y > beta, negative_infinity(), 0.0), y, alpha, beta)
         - term__(log(beta - alpha), alpha, beta);
}

// The log of a tail, given the lengths below and above the point.
real split_tail__(real below, real above, int is_upper) {
  real inside = is_upper ? above : below;
  real outside = is_upper ? below : above;
  if (inside <= 0 || outside < 0) return outer_tail__(below <= 0, is_upper);
  return -log1p__(outside / inside);
}

real uniform_tail__(real y, real alpha, real beta, int is_upper) {
  check_not_nan__(y, "Random variable");
  check_uniform__(alpha, beta);
  return split_tail__(y - alpha, beta - y, is_upper);
}

real uniform_cdf(reals y, reals alpha, reals beta) { return exp(uniform_tail__(y, alpha, beta, 0)); }
real uniform_lcdf(reals y, reals alpha, reals beta) { return uniform_tail__(y, alpha, beta, 0); }
real uniform_lccdf(reals y, reals alpha, reals beta) { return uniform_tail__(y, alpha, beta, 1); }

real uniform_rng(reals alpha, reals beta) {
  check_uniform__(alpha, beta);
  return alpha + (beta - alpha) * uniform__();
}

real discrete_range_lpmf(ints y, ints low, ints high) {
  check_greater_or_equal__(high, low, "Upper bound parameter");
  return term__(select__(y < low || y > high, negative_infinity(), -log(high - low + 1.0)));
}

real discrete_range_tail__(int y, int low, int high, int is_upper) {
  check_greater_or_equal__(high, low, "Upper bound parameter");
  return split_tail__(y - low + 1, high - y, is_upper);
}

real discrete_range_cdf(ints y, ints low, ints high) { return exp(discrete_range_tail__(y, low, high, 0)); }
real discrete_range_lcdf(ints y, ints low, ints high) { return discrete_range_tail__(y, low, high, 0); }
real discrete_range_lccdf(ints y, ints low, ints high) { return discrete_range_tail__(y, low, high, 1); }

int discrete_range_rng(ints low, ints high) {
  check_greater_or_equal__(high, low, "Upper bound parameter");
  return min__(low + to_int__((high - low + 1.0) * uniform__()), high);
}
