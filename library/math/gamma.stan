// The gamma function and its relatives. Each kernel is a ratio of polynomials below 8 and an asymptotic form above.
// Both are computed, and they share one logarithm and one division.

// lgamma(x) - (x - 0.5) log(x) + x - log(2 pi) / 2, given 1 / x, for x >= 8.
real stirling_remainder__(real r) { return r * stirling_polynomial__(r * r); }

// log(x) - digamma(x), given 1 / x, for x >= 8.
real digamma_remainder__(real r) { return r * fma__(r, far_digamma_polynomial__(r * r), 0.5); }

real positive_lgamma__(real x) {
  int is_small = x < 0.5;
  int is_near = x < 8;
  real t = x + select__(is_small, 0.5, -0.5);
  real ratio = select__(is_near, lgamma_numerator__(t), 1.0) / select__(is_near, lgamma_denominator__(t), x);
  real log_x = log_kernel__(x);
  real near = fma__((x - 1) * select__(is_small, x, x - 2), ratio, select__(is_small, -log_x, 0.0));
  real far = fma__(x - 0.5, log_x - 1, stirling_remainder__(ratio) + (log_sqrt_two_pi__() - 0.5));
  return select__(is_near, near, far);
}

@kernel real lgamma_kernel__(real x) {
  real y = positive_lgamma__(abs__(x));
  if (x < 0) {
    y = log_pi__() - log_kernel__(abs__(sin_pi_magnitude__(x))) - log_kernel__(-x) - y;
    y = select__(x == negative_infinity(), positive_infinity(), y);
  }
  return y;
}

real positive_digamma__(real x) {
  int is_near = x < 8;
  real ratio = select__(is_near, digamma_numerator__(x), 1.0) / (x * select__(is_near, digamma_denominator__(x), 1.0));
  real from_root = (x - 1.4616321449683622) - 9.549995429965697e-17;
  return select__(is_near, from_root * ratio, log_kernel__(x) - digamma_remainder__(ratio));
}

@kernel real digamma_kernel__(real x) {
  real y = positive_digamma__(select__(x < 0, 1 - x, x));
  if (x <= 0) {
    y = select__(x == rint__(x), not_a_number(), y - pi() * cos_pi_magnitude__(x) / sin_pi_magnitude__(x));
  }
  return y;
}

real positive_trigamma__(real x) {
  int is_near = x < 8;
  real ratio = select__(is_near, trigamma_numerator__(x), 1.0)
               / (x * select__(is_near, x * trigamma_denominator__(x), 1.0));
  real z = ratio * ratio;
  return select__(is_near, ratio, fma__(z, fma__(ratio, far_trigamma_polynomial__(z), 0.5), ratio));
}

@kernel real trigamma_kernel__(real x) {
  real y = positive_trigamma__(select__(x < 0, 1 - x, x));
  if (x < 0) y = square(pi() / sin_pi_magnitude__(x)) - y;
  return y;
}

// The derivative of trigamma: twenty steps of the recurrence, and then the asymptotic series.
@kernel real tetragamma_kernel__(real x) {
  real t = select__(x < 0, 1 - x, x);
  real r = 1 / (t + 20);
  real z = r * r;
  real y = -z * (1 + r + z * (0.5 - z * (1.0 / 6 - z * (1.0 / 6 - z * (0.3 - z * 5 / 6)))));
  for (k in 0 : 19) {
    y -= 2 / (square(t + k) * (t + k));
  }
  if (x < 0) {
    real scale = pi() / sin_pi_magnitude__(x);
    y -= 2 * scale * scale * scale * cos_pi_magnitude__(x);
  }
  return y;
}

// The recurrence leads to [2, 3), and is exact for whole numbers.
@kernel real tgamma_kernel__(real x) {
  real t = min__(172.0, select__(x < -1, 1 - x, x));
  real product = 1;
  real divisor = 1;
  while (t >= 3) {
    t -= 1;
    product *= t;
  }
  while (t < 2) {
    divisor *= t;
    t += 1;
  }
  real y = product * exp_kernel__(positive_lgamma__(t)) / divisor;
  if (x < -1) {
    real sine = select__(0.5 * rint__(x) == rint__(0.5 * rint__(x)), 1.0, -1.0) * sin_pi_magnitude__(x);
    y = pi() / sine / y;
  }
  return select__(x < 0 && x == rint__(x), not_a_number(), y);
}

@elementwise real lgamma(real x) { return with_gradient__(lgamma_kernel__(x), x, digamma(x)); }
@elementwise real digamma(real x) { return with_gradient__(digamma_kernel__(x), x, trigamma(x)); }
@elementwise real trigamma(real x) { return with_gradient__(trigamma_kernel__(x), x, tetragamma_kernel__(x)); }

@elementwise real tgamma(real x) {
  check__(x != 0, "x is 0, but must not be 0");
  real y = tgamma_kernel__(x);
  return with_gradient__(y, x, with_gradient__(y, x, y * digamma(x)) * digamma(x));
}

@elementwise real lmgamma(int n, real x) {
  return 0.25 * n * (n - 1) * log_pi__() + sum_of__(max__(n, 0), j, lgamma(x + 0.5 * (1 - j)));
}

// lgamma(x + n) - lgamma(x) and digamma(x + n) - digamma(x), without their cancellation at a large x. The term in x
// alone is an argument, so that it can leave a loop over n.
@kernel real lgamma_step_kernel__(real x, real n, real lgamma_x) {
  real end = x + n;
  real y;
  if (x > 50 && end > 8) {
    y = (x - 0.5) * log1p_kernel__(n / x) + n * (log_kernel__(end) - 1)
        + (stirling_remainder__(1 / end) - stirling_remainder__(1 / x));
  } else {
    y = lgamma_kernel__(end) - lgamma_x;
  }
  return y;
}

@kernel real digamma_step_kernel__(real x, real n, real digamma_x) {
  real end = x + n;
  real y;
  if (x > 50 && end > 8) {
    y = log1p_kernel__(n / x) + (digamma_remainder__(1 / x) - digamma_remainder__(1 / end));
  } else {
    y = digamma_kernel__(end) - digamma_x;
  }
  return y;
}

real digamma_step__(real x, real n) {
  return with_gradient__(digamma_step_kernel__(x, n, digamma_kernel__(x)),
                         x, trigamma(x + n) - trigamma(x), n, trigamma(x + n));
}

real lgamma_step__(real x, real n) {
  return with_gradient__(lgamma_step_kernel__(x, n, lgamma_kernel__(x)), x, digamma_step__(x, n), n, digamma(x + n));
}

@elementwise real log_rising_factorial(real x, real n) {
  check__(!(x <= 0), "first argument is ", x, ", but must be positive");
  return lgamma_step__(x, n);
}

@elementwise real log_falling_factorial(real x, real n) {
  check__(!(x <= 0), "first argument is ", x, ", but must be positive");
  return -lgamma_step__(x + 1, -n);
}

// x (x + stride) (x + 2 stride) ..., with n factors.
real factorial_product__(real x, int n, int stride) {
  check_not_nan__(x, "first argument");
  check_nonnegative__(n, "second argument");
  real product = 1;
  for (k in 0 : n - 1) {
    product *= x + stride * k;
  }
  return product;
}

int checked_int__(real x) {
  check__(abs__(x) <= 2147483647, "the result is ", x, ", which is too large for an int");
  return to_int__(x);
}

@elementwise real rising_factorial(real x, int n) { return factorial_product__(x, n, 1); }
@elementwise real falling_factorial(real x, int n) { return factorial_product__(x, n, -1); }
@elementwise int rising_factorial(int x, int n) { return checked_int__(factorial_product__(x, n, 1)); }
@elementwise int falling_factorial(int x, int n) { return checked_int__(factorial_product__(x, n, -1)); }

@kernel real lbeta_kernel__(real a, real b) {
  real smaller = select__(a < b, a, b);
  real larger = select__(a < b, b, a);
  real y = lgamma_kernel__(smaller) - lgamma_step_kernel__(larger, smaller, lgamma_kernel__(larger));
  return select__(smaller == 0, positive_infinity(), select__(is_inf(larger), negative_infinity(), y));
}

// Without the checks.
real lbeta__(real a, real b) {
  return with_gradient__(lbeta_kernel__(a, b), a, -digamma_step__(a, b), b, -digamma_step__(b, a));
}

@elementwise real lbeta(real a, real b) {
  check__(!(a < 0), "first argument is ", a, ", but must be nonnegative");
  check__(!(b < 0), "second argument is ", b, ", but must be nonnegative");
  return lbeta__(a, b);
}

@elementwise real beta(real a, real b) {
  return exp(a < 0 || b < 0 ? lgamma(a) + lgamma(b) - lgamma(a + b) : lbeta__(a, b));
}

@kernel real lchoose_kernel__(real n, real k) {
  real fewer = select__(k > 0.5 * n, n - k, k);
  real start = n - fewer + 1;
  real y = lgamma_step_kernel__(start, fewer, lgamma_kernel__(start)) - lgamma_kernel__(fewer + 1);
  return select__(fewer == 0, 0.0, y);
}

// Without the checks.
real lchoose__(real n, real k) {
  return with_gradient__(lchoose_kernel__(n, k), n, select__(k == 0, 0.0, digamma_step__(n - k + 1, k)),
                         k, digamma(n - k + 1) - digamma(k + 1));
}

@elementwise real lchoose(real n, real k) {
  check__(!(n < -1), "first argument is ", n, ", but must be greater than or equal to -1");
  check__(!(k < -1), "second argument is ", k, ", but must be greater than or equal to -1");
  check__(!(n - k < -1), "(first argument - second argument + 1) is ", n - k + 1, ", but must be nonnegative");
  return lchoose__(n, k);
}

@elementwise int choose(int n, int k) {
  check_nonnegative__(n, "n");
  check_nonnegative__(k, "k");
  return k > n ? 0 : checked_int__(rint__(exp_kernel__(lchoose_kernel__(n, k))));
}
