// The Pareto distributions.

real pareto_lpdf(reals y, reals y_min, reals alpha) {
  check_not_nan__(y, "Random variable");
  check_shape_scale__(alpha, y_min);
  if (y < y_min) return term__(negative_infinity(), y, y_min, alpha);
  return term__(log(alpha), alpha) - term__((alpha + 1) * log(y), y, alpha) + term__(alpha * log(y_min), y_min, alpha);
}

// The log of a tail at `excess` above the least value.
real power_tail__(real excess, real scale, real alpha, int is_upper) {
  if (excess < 0 || is_inf(excess) || (excess == 0 && !is_upper)) return outer_tail__(excess <= 0, is_upper);
  return log_tail_from__(-alpha * log1p__(excess * inv(scale)), is_upper);
}

real pareto_tail__(real y, real y_min, real alpha, int is_upper) {
  check_nonnegative__(y, "Random variable");
  check_shape_scale__(alpha, y_min);
  return power_tail__(y - y_min, y_min, alpha, is_upper);
}

real pareto_cdf(reals y, reals y_min, reals alpha) { return exp(pareto_tail__(y, y_min, alpha, 0)); }
real pareto_lcdf(reals y, reals y_min, reals alpha) { return pareto_tail__(y, y_min, alpha, 0); }
real pareto_lccdf(reals y, reals y_min, reals alpha) { return pareto_tail__(y, y_min, alpha, 1); }

real pareto_rng(reals y_min, reals alpha) {
  check_shape_scale__(alpha, y_min);
  return y_min * exp(exponential_draw__() / alpha);
}

real pareto_type_2_lpdf(reals y, reals mu, reals lambda, reals alpha) {
  check_greater_or_equal__(y, mu, "Random variable");
  check_shape_scale__(alpha, lambda);
  return term__(log(alpha), alpha) - term__(log(lambda), lambda)
         - term__((alpha + 1) * log1p__((y - mu) * inv(lambda)), y, mu, lambda, alpha);
}

real pareto_type_2_tail__(real y, real mu, real lambda, real alpha, int is_upper) {
  check_nonnegative__(y, "Random variable");
  check_greater_or_equal__(y, mu, "Random variable");
  check_shape_scale__(alpha, lambda);
  return power_tail__(y - mu, lambda, alpha, is_upper);
}

real pareto_type_2_cdf(reals y, reals mu, reals lambda, reals alpha) {
  return exp(pareto_type_2_tail__(y, mu, lambda, alpha, 0));
}

real pareto_type_2_lcdf(reals y, reals mu, reals lambda, reals alpha) {
  return pareto_type_2_tail__(y, mu, lambda, alpha, 0);
}

real pareto_type_2_lccdf(reals y, reals mu, reals lambda, reals alpha) {
  return pareto_type_2_tail__(y, mu, lambda, alpha, 1);
}

real pareto_type_2_rng(reals mu, reals lambda, reals alpha) {
  check_finite__(mu, "Location parameter");
  check_shape_scale__(alpha, lambda);
  return mu + lambda * expm1(exponential_draw__() / alpha);
}
