// Ratings with a correlated intercept and slope for each rater. As in brms's programs, the likelihood is a function of
// the program's own, called in a loop.
functions {
  real rating_lpmf(int y, real mu, real disc, vector cuts) {
    int last = num_elements(cuts);
    if (y == 1) {
      return log_inv_logit(disc * (cuts[1] - mu));
    } else if (y == last + 1) {
      return log1m_inv_logit(disc * (cuts[last] - mu));
    } else {
      return log_inv_logit_diff(disc * (cuts[y] - mu), disc * (cuts[y - 1] - mu));
    }
  }
}
data {
  int<lower=1> N;
  int<lower=1> K;
  int<lower=2> C;
  int<lower=1> J;
  matrix[N, K] X;
  vector[N] ones;
  vector[N] w;
  array[N] int<lower=1, upper=J> g;
  array[N] int<lower=1, upper=C> y;
}
parameters {
  vector[K] beta;
  ordered[C - 1] cuts;
  vector<lower=0>[2] tau;
  matrix[2, J] z;
  cholesky_factor_corr[2] L;
}
transformed parameters {
  real disc = 1;
  matrix[J, 2] effects = transpose(diag_pre_multiply(tau, L) * z);
  vector[J] intercepts = effects[ : , 1];
  vector[J] slopes = effects[ : , 2];
}
model {
  vector[N] mu = rep_vector(0.0, N);
  mu += X * beta;
  for (n in 1:N) {
    mu[n] += intercepts[g[n]] * ones[n] + slopes[g[n]] * w[n];
  }
  for (n in 1:N) {
    target += rating_lpmf(y[n] | mu[n], disc, cuts);
  }
  target += std_normal_lpdf(beta) + normal_lpdf(cuts | 0, 2) + std_normal_lpdf(tau);
  target += std_normal_lpdf(to_vector(z)) + lkj_corr_cholesky_lpdf(L | 1);
}
