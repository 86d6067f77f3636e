// What the distributions share. Each has a function NAME_tail__, which checks the arguments and gives the log of the
// upper or the lower tail. Where a tail is exactly 0 or 1 it has no derivative, so that an infinite bound adds
// nothing to a gradient.

// The log of a tail at a point below all of the distribution, or else above all of it.
real outer_tail__(int is_below, int is_upper) { return select__(is_below == is_upper, 0.0, negative_infinity()); }

// (y - mu) / sigma, for a y that may be infinite.
real standardize__(real y, real mu, real sigma) {
  real z = (y - mu) * inv(sigma);
  return with_gradient__(z, y, inv(sigma), mu, -inv(sigma), sigma, -select__(is_inf(z), 0.0, z) * inv(sigma));
}

// The upper tail of a symmetric distribution at z is its lower tail at -z.
real mirror__(real z, int is_mirrored) { return is_mirrored ? -z : z; }

// The log of a tail, given the log of the cumulative hazard.
real hazard_tail__(real log_hazard, int is_upper) {
  real hazard = exp(log_hazard);
  if (is_upper) return -hazard;
  real slope = exp(min__(710.0, log_hazard) - hazard) / -expm1(-hazard);
  return with_gradient__(select__(log_hazard < -40, log_hazard, log1m_exp(-hazard)),
                         log_hazard, select__(log_hazard < -40, 1.0, slope));
}

// x log(1 - y), where 0 log(0) is 0.
real multiply_log1m__(real x, real y) {
  int vanishes = x == 0 && y == 1;
  real log_rest = select__(vanishes, 0.0, log1m__(y));
  return with_gradient__(x * log_rest, x, log_rest, y, select__(vanishes, 0.0, x * inv(y - 1)));
}

void check_location_scale__(real mu, real sigma) {
  check_finite__(mu, "Location parameter");
  check_positive_finite__(sigma, "Scale parameter");
}

void check_shape_scale__(real alpha, real sigma) {
  check_positive_finite__(alpha, "Shape parameter");
  check_positive_finite__(sigma, "Scale parameter");
}

// Node k, from -tanh_sinh_reach__() to tanh_sinh_reach__(), of the tanh-sinh rule on (0, 1), and its weight.
int tanh_sinh_reach__() { return 38; }
real tanh_sinh_node__(int k) { return inv_logit(pi() * sinh(k / 12.0)); }
real tanh_sinh_weight__(int k) { return pi() / 12 * cosh(k / 12.0) * tanh_sinh_node__(k) * tanh_sinh_node__(-k); }

// The same for a rule on (0, infinity), from k = 0, for an integrand that is smooth on a scale of 1 near 0.
real half_line_node__(int k) { return exp(0.1 * (k - 37) - exp(0.1 * (37 - k))); }
real half_line_weight__(int k) { return 0.1 * (1 + exp(0.1 * (37 - k))) * half_line_node__(k); }
