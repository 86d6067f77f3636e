// The beta distribution, by its shapes or by its mean and precision.

void check_beta__(real alpha, real beta) {
  check_positive_finite__(alpha, "First shape parameter");
  check_positive_finite__(beta, "Second shape parameter");
}

real beta_lpdf(reals y, reals alpha, reals beta) {
  check_beta__(alpha, beta);
  check_probability__(y, "Random variable");
  return term__(lmultiply(alpha - 1, y), y, alpha) + term__(multiply_log1m__(beta - 1, y), y, beta)
         + term__(lgamma(alpha + beta), alpha, beta) - term__(lgamma(alpha), alpha) - term__(lgamma(beta), beta);
}

real beta_tail__(real y, real alpha, real beta, int is_upper) {
  check_beta__(alpha, beta);
  check_probability__(y, "Random variable");
  return log_beta_tail__(alpha, beta, log_odds__(y), is_upper);
}

real beta_cdf(reals y, reals alpha, reals beta) { return exp(beta_tail__(y, alpha, beta, 0)); }
real beta_lcdf(reals y, reals alpha, reals beta) { return beta_tail__(y, alpha, beta, 0); }
real beta_lccdf(reals y, reals alpha, reals beta) { return beta_tail__(y, alpha, beta, 1); }

real beta_rng(reals alpha, reals beta) {
  check_beta__(alpha, beta);
  return inv_logit(logit_beta_draw__(alpha, beta));
}

void check_beta_proportion__(real mu, real kappa) {
  check_positive__(mu, "Location parameter");
  check_less__(mu, 1.0, "Location parameter");
  check_positive_finite__(kappa, "Precision parameter");
}

real beta_proportion_lpdf(reals y, reals mu, reals kappa) {
  check_beta_proportion__(mu, kappa);
  check_probability__(y, "Random variable");
  real alpha = mu * kappa;
  real beta = (1 - mu) * kappa;
  return term__(lmultiply(alpha - 1, y) + multiply_log1m__(beta - 1, y), y, mu, kappa) + term__(lgamma(kappa), kappa)
         - term__(lgamma(alpha) + lgamma(beta), mu, kappa);
}

real beta_proportion_tail__(real y, real mu, real kappa, int is_upper) {
  check_beta_proportion__(mu, kappa);
  return beta_tail__(y, mu * kappa, (1 - mu) * kappa, is_upper);
}

real beta_proportion_lcdf(reals y, reals mu, reals kappa) { return beta_proportion_tail__(y, mu, kappa, 0); }
real beta_proportion_lccdf(reals y, reals mu, reals kappa) { return beta_proportion_tail__(y, mu, kappa, 1); }

real beta_proportion_rng(reals mu, reals kappa) {
  check_beta_proportion__(mu, kappa);
  return beta_rng(mu * kappa, (1 - mu) * kappa);
}
