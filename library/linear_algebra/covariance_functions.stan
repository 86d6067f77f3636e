// Covariance functions of Gaussian processes. A point is a real or a vector.

void check_points__(array[] T x1, array[] T x2) {
  check_each_not_nan__(x1, "A coordinate");
  check_each_not_nan__(x2, "A coordinate");
}

void check_scales__(real sigma, real length_scale) {
  check_positive_finite__(sigma, "The magnitude");
  check_positive_finite__(length_scale, "The length scale");
}

// The points in units of one length scale for each coordinate.
array[] vector rescaled__(array[] vector x, array[] real length_scales) {
  check_each_positive_finite__(length_scales, "A length scale");
  if (size(x) > 0) {
    require_same_size__(dim__(x, 2), "the size of a point", size(length_scales), "the number of length scales");
  }
  return array_of__(size(x), n, vector_of__(dim__(x, 2), d, x[n, d] / length_scales[d]));
}

real separation__(real a, real b) { return abs(a - b); }
real separation__(vector a, vector b) { return distance(a, b); }

matrix exp_quad_cov__(array[] T x1, array[] T x2, real sigma, real length_scale) {
  check_points__(x1, x2);
  check_positive__(sigma, "The magnitude");
  check_positive__(length_scale, "The length scale");
  real variance = square(sigma);
  real rate = -0.5 / square(length_scale);
  return matrix_of__(size(x1), size(x2), i, j, variance * exp(rate * squared_distance(x1[i], x2[j])));
}

// The Matern function of smoothness order + 1/2, at a distance in units of its own scale.
real matern__(int order, real r) {
  return (order == 0 ? 1.0 : order == 1 ? 1 + r : 1 + r + square(r) * (1.0 / 3)) * exp(-r);
}

matrix matern_cov__(int order, array[] T x1, array[] T x2, real sigma, real length_scale) {
  check_points__(x1, x2);
  check_scales__(sigma, length_scale);
  real variance = square(sigma);
  real rate = sqrt__(2.0 * order + 1) / length_scale;
  return matrix_of__(size(x1), size(x2), i, j, variance * matern__(order, rate * separation__(x1[i], x2[j])));
}

matrix periodic_cov__(array[] T x1, array[] T x2, real sigma, real length_scale, real period) {
  check_points__(x1, x2);
  check_positive__(sigma, "The magnitude");
  check_positive__(length_scale, "The length scale");
  check_positive__(period, "The period");
  real variance = square(sigma);
  real rate = -2 / square(length_scale);
  real frequency = pi() / period;
  return matrix_of__(size(x1), size(x2), i, j,
                     variance * exp(rate * square(sin(frequency * separation__(x1[i], x2[j])))));
}

matrix dot_prod_cov__(array[] T x1, array[] T x2, real sigma) {
  check_nonnegative_finite__(sigma, "The intercept's scale");
  check_each_finite__(x1, "A coordinate");
  check_each_finite__(x2, "A coordinate");
  return matrix_of__(size(x1), size(x2), i, j,
                     square(sigma) + (rank__(x1) == 1 ? x1[i] * x2[j] : dot_product(x1[i], x2[j])));
}

matrix gp_exp_quad_cov(array[] real x, real sigma, real l) { return gp_exp_quad_cov(x, x, sigma, l); }
matrix gp_exp_quad_cov(array[] vector x, real sigma, real l) { return gp_exp_quad_cov(x, x, sigma, l); }
matrix gp_exp_quad_cov(array[] vector x, real sigma, array[] real l) { return gp_exp_quad_cov(x, x, sigma, l); }

matrix gp_exp_quad_cov(array[] real x1, array[] real x2, real sigma, real l) {
  return exp_quad_cov__(x1, x2, sigma, l);
}

matrix gp_exp_quad_cov(array[] vector x1, array[] vector x2, real sigma, real l) {
  return exp_quad_cov__(x1, x2, sigma, l);
}

matrix gp_exp_quad_cov(array[] vector x1, array[] vector x2, real sigma, array[] real l) {
  return exp_quad_cov__(rescaled__(x1, l), rescaled__(x2, l), sigma, 1.0);
}

matrix gp_exponential_cov(array[] real x, real sigma, real l) { return gp_exponential_cov(x, x, sigma, l); }
matrix gp_exponential_cov(array[] vector x, real sigma, real l) { return gp_exponential_cov(x, x, sigma, l); }
matrix gp_exponential_cov(array[] vector x, real sigma, array[] real l) { return gp_exponential_cov(x, x, sigma, l); }

matrix gp_exponential_cov(array[] real x1, array[] real x2, real sigma, real l) {
  return matern_cov__(0, x1, x2, sigma, l);
}

matrix gp_exponential_cov(array[] vector x1, array[] vector x2, real sigma, real l) {
  return matern_cov__(0, x1, x2, sigma, l);
}

matrix gp_exponential_cov(array[] vector x1, array[] vector x2, real sigma, array[] real l) {
  return matern_cov__(0, rescaled__(x1, l), rescaled__(x2, l), sigma, 1.0);
}

matrix gp_matern32_cov(array[] real x, real sigma, real l) { return gp_matern32_cov(x, x, sigma, l); }
matrix gp_matern32_cov(array[] vector x, real sigma, real l) { return gp_matern32_cov(x, x, sigma, l); }
matrix gp_matern32_cov(array[] vector x, real sigma, array[] real l) { return gp_matern32_cov(x, x, sigma, l); }

matrix gp_matern32_cov(array[] real x1, array[] real x2, real sigma, real l) {
  return matern_cov__(1, x1, x2, sigma, l);
}

matrix gp_matern32_cov(array[] vector x1, array[] vector x2, real sigma, real l) {
  return matern_cov__(1, x1, x2, sigma, l);
}

matrix gp_matern32_cov(array[] vector x1, array[] vector x2, real sigma, array[] real l) {
  return matern_cov__(1, rescaled__(x1, l), rescaled__(x2, l), sigma, 1.0);
}

matrix gp_matern52_cov(array[] real x, real sigma, real l) { return gp_matern52_cov(x, x, sigma, l); }
matrix gp_matern52_cov(array[] vector x, real sigma, real l) { return gp_matern52_cov(x, x, sigma, l); }
matrix gp_matern52_cov(array[] vector x, real sigma, array[] real l) { return gp_matern52_cov(x, x, sigma, l); }

matrix gp_matern52_cov(array[] real x1, array[] real x2, real sigma, real l) {
  return matern_cov__(2, x1, x2, sigma, l);
}

matrix gp_matern52_cov(array[] vector x1, array[] vector x2, real sigma, real l) {
  return matern_cov__(2, x1, x2, sigma, l);
}

matrix gp_matern52_cov(array[] vector x1, array[] vector x2, real sigma, array[] real l) {
  return matern_cov__(2, rescaled__(x1, l), rescaled__(x2, l), sigma, 1.0);
}

matrix gp_periodic_cov(array[] real x, real sigma, real l, real p) { return periodic_cov__(x, x, sigma, l, p); }
matrix gp_periodic_cov(array[] vector x, real sigma, real l, real p) { return periodic_cov__(x, x, sigma, l, p); }

matrix gp_periodic_cov(array[] real x1, array[] real x2, real sigma, real l, real p) {
  return periodic_cov__(x1, x2, sigma, l, p);
}

matrix gp_periodic_cov(array[] vector x1, array[] vector x2, real sigma, real l, real p) {
  return periodic_cov__(x1, x2, sigma, l, p);
}

matrix gp_dot_prod_cov(array[] real x, real sigma) { return dot_prod_cov__(x, x, sigma); }
matrix gp_dot_prod_cov(array[] real x1, array[] real x2, real sigma) { return dot_prod_cov__(x1, x2, sigma); }
matrix gp_dot_prod_cov(array[] vector x, real sigma) { return dot_prod_cov__(x, x, sigma); }
matrix gp_dot_prod_cov(array[] vector x1, array[] vector x2, real sigma) { return dot_prod_cov__(x1, x2, sigma); }
