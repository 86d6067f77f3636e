// Transforms of single reals. An infinite bound is no bound.

@elementwise real lower_bound_constrain(real y, real low) {
  return low == negative_infinity() ? y : exp(y) + low;
}

@elementwise real lower_bound_jacobian(real y, real low) {
  jacobian += select__(low == negative_infinity(), 0.0, y);
  return lower_bound_constrain(y, low);
}

@elementwise real lower_bound_unconstrain(real x, real low) {
  if (low == negative_infinity()) return x;
  check_greater_or_equal__(x, low, "The bounded variable");
  return log(x - low);
}

@elementwise real upper_bound_constrain(real y, real high) {
  return high == positive_infinity() ? y : high - exp(y);
}

@elementwise real upper_bound_jacobian(real y, real high) {
  jacobian += select__(high == positive_infinity(), 0.0, y);
  return upper_bound_constrain(y, high);
}

@elementwise real upper_bound_unconstrain(real x, real high) {
  if (high == positive_infinity()) return x;
  check_less_or_equal__(x, high, "The bounded variable");
  return log(high - x);
}

@elementwise real lower_upper_bound_constrain(real y, real low, real high) {
  if (high == positive_infinity()) return lower_bound_constrain(y, low);
  if (low == negative_infinity()) return upper_bound_constrain(y, high);
  check_less__(low, high, "The lower bound");
  return (high - low) * inv_logit(y) + low;
}

@elementwise real lower_upper_bound_jacobian(real y, real low, real high) {
  if (high == positive_infinity()) return lower_bound_jacobian(y, low);
  if (low == negative_infinity()) return upper_bound_jacobian(y, high);
  jacobian += log(high - low) + log_logistic_slope__(y);
  return lower_upper_bound_constrain(y, low, high);
}

// log(p (1 - p)) for p = inv_logit(y).
real log_logistic_slope__(real y) {
  real magnitude = abs__(y);
  return with_gradient__(-magnitude - 2 * log1p(exp(-magnitude)), y, 1 - 2 * inv_logit(y));
}

@elementwise real lower_upper_bound_unconstrain(real x, real low, real high) {
  if (high == positive_infinity()) return lower_bound_unconstrain(x, low);
  if (low == negative_infinity()) return upper_bound_unconstrain(x, high);
  check_bounded__(x, low, high, "The bounded variable");
  return log((x - low) / (high - x));
}

void check_offset_multiplier__(real shift, real scale) {
  check_finite__(shift, "The offset");
  check_positive_finite__(scale, "The multiplier");
}

@elementwise real offset_multiplier_constrain(real y, real shift, real scale) {
  check_offset_multiplier__(shift, scale);
  return scale * y + shift;
}

@elementwise real offset_multiplier_jacobian(real y, real shift, real scale) {
  jacobian += log(scale);
  return offset_multiplier_constrain(y, shift, scale);
}

@elementwise real offset_multiplier_unconstrain(real x, real shift, real scale) {
  check_offset_multiplier__(shift, scale);
  return (x - shift) / scale;
}
