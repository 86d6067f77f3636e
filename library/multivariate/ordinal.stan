// The ordered logistic and ordered probit distributions. Category y lies between the cut points y - 1 and y.

void check_cut_points__(vector c) {
  check_ordered__(c, "Cut-points");
  if (size(c) > 0) {
    check_finite__(c[1], "First cut-point");
    check_finite__(c[size(c)], "Final cut-point");
  }
}

void check_ordinal__(int y, real eta, vector c) {
  check_finite__(eta, "Location parameter");
  check_bounded__(y, 1, size(c) + 1, "The category");
}

// The cut points, seen from the location. The clamped index spares a branch.
real lower_cut__(int y, real eta, vector c) { return select__(y > 1, c[max__(y - 1, 1)] - eta, negative_infinity()); }
real upper_cut__(int y, real eta, vector c) {
  return select__(y <= size(c), c[min__(y, size(c))] - eta, positive_infinity());
}

// inv_logit(b) - inv_logit(a) is inv_logit(b) inv_logit(-a) (1 - exp(a - b)). The last factor has no location in it.
real log_logistic_tails__(int y, real eta, vector c) {
  check_ordinal__(y, eta, c);
  if (size(c) == 0) return 0;
  return log_inv_logit(upper_cut__(y, eta, c)) + log1m_inv_logit(lower_cut__(y, eta, c));
}

real log_logistic_gap__(int y, vector c) { return y > 1 && y <= size(c) ? log1m_exp(c[y - 1] - c[y]) : 0.0; }

real ordered_logistic_lpmf(int y, real eta, vector c) {
  check_cut_points__(c);
  real log_mass = log_logistic_tails__(y, eta, c) + log_logistic_gap__(y, c);
  return term__(log_mass, eta, c);
}

real ordered_logistic_lpmf(array[] int y, vector eta, vector c) {
  require_same_size__(size(y), "the number of outcomes", size(eta), "the number of locations");
  if (size(y) == 0) return 0;
  check_cut_points__(c);
  real tails = sum_of__(size(y), n, log_logistic_tails__(y[n], eta[n], c));
  array[size(c) + 1] int counts = category_counts__(y, size(c) + 1);
  return term__(tails + sum_of__(size(c) - 1, k, counts[k + 1] * log_logistic_gap__(k + 1, c)), eta, c);
}

// An array of one vector of cut points serves every outcome.
void require_cut_point_sets__(array[] int y, vector eta, array[] vector c) {
  require_same_size__(size(y), "the number of outcomes", size(eta), "the number of locations");
  if (size(c) != 1) require_same_size__(size(y), "the number of outcomes", size(c), "the number of cut-point vectors");
}

real ordered_logistic_lpmf(array[] int y, vector eta, array[] vector c) {
  require_cut_point_sets__(y, eta, c);
  return sum_of__(size(y), n, ordered_logistic_lupmf(y[n] | eta[n], c[size(c) == 1 ? 1 : n]));
}

real ordered_logistic_glm_lpmf(array[] int y, matrix x, vector beta, vector c) {
  return ordered_logistic_lupmf(y | x * beta, c);
}

real ordered_logistic_glm_lpmf(int y, matrix x, vector beta, vector c) {
  return ordered_logistic_lupmf(rep_array(y, rows(x)) | x * beta, c);
}

real ordered_logistic_glm_lpmf(array[] int y, row_vector x, vector beta, vector c) {
  return ordered_logistic_lupmf(y | rep_vector(x * beta, size(y)), c);
}

real ordered_logistic_glm_lpmf(int y, row_vector x, vector beta, vector c) {
  return ordered_logistic_lupmf(y | x * beta, c);
}

// An interval is mirrored into the lower tail, where the normal cdf keeps its relative accuracy.
real log_probit_mass__(int y, real eta, vector c) {
  check_ordinal__(y, eta, c);
  real low = lower_cut__(y, eta, c);
  real high = upper_cut__(y, eta, c);
  int mirrors = low + high > 0;
  real log_near = log_Phi__(select__(mirrors, -low, high));
  if (y == 1 || y > size(c)) return log_near;
  return log_diff_exp(log_near, log_Phi__(select__(mirrors, -high, low)));
}

// Stan drops no part of this density, even when every argument is constant.
real ordered_probit_lpmf(int y, real eta, vector c) {
  require_not_empty__(c, "Cut-points");
  check_cut_points__(c);
  return log_probit_mass__(y, eta, c);
}

real ordered_probit_lpmf(array[] int y, vector eta, vector c) {
  require_same_size__(size(y), "the number of outcomes", size(eta), "the number of locations");
  require_not_empty__(c, "Cut-points");
  check_cut_points__(c);
  return sum_of__(size(y), n, log_probit_mass__(y[n], eta[n], c));
}

real ordered_probit_lpmf(array[] int y, vector eta, array[] vector c) {
  require_cut_point_sets__(y, eta, c);
  return sum_of__(size(y), n, ordered_probit_lpmf(y[n] | eta[n], c[size(c) == 1 ? 1 : n]));
}

real ordered_probit_lpmf(array[] int y, real eta, vector c) {
  return ordered_probit_lpmf(y | rep_vector(eta, size(y)), c);
}

real ordered_probit_lpmf(array[] int y, real eta, array[] vector c) {
  return ordered_probit_lpmf(y | rep_vector(eta, size(y)), c);
}

// The category of the latent value eta + noise.
int ordinal_draw__(real eta, real noise, vector c) {
  check_finite__(eta, "Location parameter");
  check_positive__(size(c), "The number of cut-points");
  check_cut_points__(c);
  return 1 + sum_of__(size(c), k, eta + noise > c[k]);
}

int ordered_logistic_rng(real eta, vector c) { return ordinal_draw__(eta, logit(uniform__()), c); }
int ordered_probit_rng(real eta, vector c) { return ordinal_draw__(eta, normal__(), c); }
