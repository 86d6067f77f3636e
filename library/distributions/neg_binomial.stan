// The negative binomial distribution in its three forms, and the beta mixtures of it.

// lchoose(n + shape - 1, n)
real log_multichoose__(real shape, int n) { return lgamma_step__(shape, n) - lgamma(n + 1.0); }

real neg_binomial_lpmf(ints n, reals alpha, reals beta) {
  check_nonnegative__(n, "Failures variable");
  check_gamma__(alpha, beta);
  return term__(log_multichoose__(alpha, n), alpha)
         - term__(alpha * log1p__(inv(beta)) + n * log1p__(beta), alpha, beta);
}

// The log of a tail, given the log odds of a success.
real failures_tail__(int n, real shape, real log_odds, int is_upper) {
  if (n < 0) return outer_tail__(1, is_upper);
  return log_beta_tail__(shape, n + 1.0, log_odds, is_upper);
}

real neg_binomial_tail__(int n, real alpha, real beta, int is_upper) {
  check_gamma__(alpha, beta);
  return failures_tail__(n, alpha, log(beta), is_upper);
}

real neg_binomial_cdf(ints n, reals alpha, reals beta) { return exp(neg_binomial_tail__(n, alpha, beta, 0)); }
real neg_binomial_lcdf(ints n, reals alpha, reals beta) { return neg_binomial_tail__(n, alpha, beta, 0); }
real neg_binomial_lccdf(ints n, reals alpha, reals beta) { return neg_binomial_tail__(n, alpha, beta, 1); }

int neg_binomial_rng(reals alpha, reals beta) {
  check_gamma__(alpha, beta);
  return neg_binomial_draw__(alpha, -log(beta));
}

void check_neg_binomial_2__(real mu, real phi) {
  check_positive_finite__(mu, "Location parameter");
  check_positive_finite__(phi, "Precision parameter");
}

real neg_binomial_2_lpmf(ints n, reals mu, reals phi) {
  check_nonnegative__(n, "Failures variable");
  check_neg_binomial_2__(mu, phi);
  return term__(log_multichoose__(phi, n), phi) + term__(n * log(mu), mu)
         - term__((n + phi) * log1p__(mu * inv(phi)) + n * log(phi), mu, phi);
}

real neg_binomial_2_tail__(int n, real mu, real phi, int is_upper) {
  check_neg_binomial_2__(mu, phi);
  return failures_tail__(n, phi, log(phi) - log(mu), is_upper);
}

real neg_binomial_2_cdf(ints n, reals mu, reals phi) { return exp(neg_binomial_2_tail__(n, mu, phi, 0)); }
real neg_binomial_2_lcdf(ints n, reals mu, reals phi) { return neg_binomial_2_tail__(n, mu, phi, 0); }
real neg_binomial_2_lccdf(ints n, reals mu, reals phi) { return neg_binomial_2_tail__(n, mu, phi, 1); }

int neg_binomial_2_rng(reals mu, reals phi) {
  check_neg_binomial_2__(mu, phi);
  return neg_binomial_draw__(phi, log(mu) - log(phi));
}

void check_neg_binomial_2_log__(real eta, real phi) {
  check_finite__(eta, "Log location parameter");
  check_positive_finite__(phi, "Precision parameter");
}

// The terms of the log mass in which eta and phi meet.
real neg_binomial_2_log_core__(int n, real eta, real phi) {
  check_nonnegative__(n, "Failures variable");
  check_neg_binomial_2_log__(eta, phi);
  return -(n + phi) * log1p_exp(eta - log(phi)) - n * log(phi);
}

real neg_binomial_2_log_lpmf(ints n, reals eta, reals phi) {
  real core = neg_binomial_2_log_core__(n, eta, phi);
  return term__(core, eta, phi) + term__(n * eta, eta) + term__(log_multichoose__(phi, n), phi);
}

// Stan's GLM drops other constants: always lgamma(n + 1), and phi log(phi) with the terms in phi alone.
real neg_binomial_2_log_regression__(ints n, reals eta, reals phi, int keeps_eta, int keeps_phi, int keeps_all) {
  real core = neg_binomial_2_log_core__(n, eta, phi);
  if (!keeps_eta && !keeps_phi) return 0;
  return core + (keeps_eta ? n * eta : 0.0) + (keeps_phi ? lgamma_step__(phi, n) : -phi * log(phi))
         - (keeps_all ? lgamma(n + 1.0) : 0.0);
}

int neg_binomial_2_log_rng(reals eta, reals phi) {
  check_neg_binomial_2_log__(eta, phi);
  return neg_binomial_draw__(phi, eta - log(phi));
}

void check_beta_neg_binomial__(real r, real alpha, real beta) {
  check_positive_finite__(r, "Number of successes parameter");
  check_positive_finite__(alpha, "Prior success parameter");
  check_positive_finite__(beta, "Prior failure parameter");
}

real beta_neg_binomial_lpmf(ints n, reals r, reals alpha, reals beta) {
  check_nonnegative__(n, "Failures variable");
  check_beta_neg_binomial__(r, alpha, beta);
  return term__(lbeta__(n + r, alpha + beta) - lbeta__(r, alpha) + lgamma_step__(beta, n), r, alpha, beta)
         - term__(lgamma(n + 1.0));
}

// There are more than n failures if the chance of a success is below a draw from beta(r, n + 1).
real beta_neg_binomial_tail__(int n, real r, real alpha, real beta, int is_upper) {
  check_beta_neg_binomial__(r, alpha, beta);
  if (n < 0) return outer_tail__(1, is_upper);
  return log_beta_race__(alpha, beta, r, n + 1.0, is_upper);
}

real beta_neg_binomial_cdf(ints n, reals r, reals alpha, reals beta) {
  return exp(beta_neg_binomial_tail__(n, r, alpha, beta, 0));
}

real beta_neg_binomial_lcdf(ints n, reals r, reals alpha, reals beta) {
  return beta_neg_binomial_tail__(n, r, alpha, beta, 0);
}

real beta_neg_binomial_lccdf(ints n, reals r, reals alpha, reals beta) {
  return beta_neg_binomial_tail__(n, r, alpha, beta, 1);
}

int beta_neg_binomial_rng(reals r, reals alpha, reals beta) {
  check_beta_neg_binomial__(r, alpha, beta);
  return neg_binomial_draw__(r, -logit_beta_draw__(alpha, beta));
}

real yule_simon_lpmf(ints n, reals alpha) {
  check_greater_or_equal__(n, 1, "Outcome variable");
  check_positive_finite__(alpha, "Shape parameter");
  return keeps__() ? log(alpha) + lbeta__(n, alpha + 1) : term__(log(alpha) - lgamma_step__(alpha + 1, n), alpha);
}

real yule_simon_tail__(int n, real alpha, int is_upper) {
  check_positive_finite__(alpha, "Shape parameter");
  if (n < 1) return outer_tail__(1, is_upper);
  return log_tail_from__(log(n) + lbeta__(n, alpha + 1), is_upper);
}

real yule_simon_cdf(ints n, reals alpha) { return exp(yule_simon_tail__(n, alpha, 0)); }
real yule_simon_lcdf(ints n, reals alpha) { return yule_simon_tail__(n, alpha, 0); }
real yule_simon_lccdf(ints n, reals alpha) { return yule_simon_tail__(n, alpha, 1); }

int yule_simon_rng(reals alpha) {
  check_positive_finite__(alpha, "Shape parameter");
  return 1 + neg_binomial_draw__(1, log(expm1(exponential_draw__() / alpha)));
}
