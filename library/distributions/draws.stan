// The samplers behind the _rng functions. They check nothing, and every loop has a bound.

int most_attempts__() { return 1000; }

real exponential_draw__() { return -log(uniform__()); }

// The log of a draw from gamma(shape, 1), which does not underflow at a small shape. After Marsaglia and Tsang.
real log_gamma_draw__(real shape) {
  real d = (shape < 1 ? shape + 1 : shape) - 1.0 / 3;
  real c = inv_sqrt(9 * d);
  real log_v = 0;
  for (attempt in 1 : most_attempts__()) {
    real x = normal__();
    log_v = 3 * log1p__(c * x);
    if (-exponential_draw__() < 0.5 * x * x + d * (log_v - expm1(log_v))) break;
  }
  return log(d) + log_v - (shape < 1 ? exponential_draw__() / shape : 0.0);
}

real gamma_draw__(real shape) { return exp(log_gamma_draw__(shape)); }

// The log odds of a draw from beta(a, b).
real logit_beta_draw__(real a, real b) {
  real log_successes = log_gamma_draw__(a);
  return log_successes - log_gamma_draw__(b);
}

// By inversion at a small rate, and otherwise by Hormann's transformed rejection.
int poisson_draw__(real rate) {
  real k = 0;
  if (rate < 10) {
    real mass = exp(-rate);
    real rest = uniform__() - mass;
    while (rest > 0 && k < 100) {
      k += 1;
      mass *= rate / k;
      rest -= mass;
    }
  } else {
    real b = 0.931 + 2.53 * sqrt(rate);
    real a = -0.059 + 0.02483 * b;
    for (attempt in 1 : most_attempts__()) {
      real u = uniform__() - 0.5;
      real v = uniform__();
      real margin = 0.5 - abs(u);
      k = floor((2 * a / margin + b) * u + rate + 0.43);
      if (margin >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2)) break;
      real height = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / square(margin) + b);
      if (k >= 0 && log(height) <= k * log(rate) - rate - lgamma(k + 1)) break;
    }
  }
  return to_int__(k);
}

// The successes are the uniform numbers below p. Drawing the middle one of them halves the problem, until few enough
// are expected for inversion.
int binomial_draw__(int trials, real p) {
  int n = trials;
  int successes = 0;
  real chance = min__(p, 1 - p);
  for (halving in 1 : 64) {
    if (!(n * chance > 30 || (n > 0 && chance > 0.75))) break;
    int below = (n + 1) %/% 2;
    real middle = inv_logit(logit_beta_draw__(below, n + 1 - below));
    if (middle <= chance) {
      successes += below;
      n -= below;
      chance = (chance - middle) / (1 - middle);
    } else {
      n = below - 1;
      chance /= middle;
    }
  }
  real mass = exp(multiply_log1m__(n, chance));
  real rest = uniform__() - mass;
  for (k in 1 : min__(n, 200)) {
    if (!(rest > 0)) break;
    successes += 1;
    mass *= chance / (1 - chance) * (n - k + 1) / k;
    rest -= mass;
  }
  return p > 0.5 ? trials - successes : successes;
}

real largest_poisson_rate__() { return 1073741824.0; }

// A Poisson draw whose rate is a gamma draw.
int neg_binomial_draw__(real shape, real log_scale) {
  real rate = exp(log_gamma_draw__(shape) + log_scale);
  check_less__(rate, largest_poisson_rate__(), "Random number that came from gamma distribution");
  return poisson_draw__(rate);
}
