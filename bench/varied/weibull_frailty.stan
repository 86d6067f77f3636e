// Survival: right-censored Weibull times with a shared frailty.
data {
  int N;
  int K;
  int J;
  matrix[N, K] X;
  array[N] int<lower=1, upper=J> site;
  vector<lower=0>[N] t;
  array[N] int<lower=0, upper=1> event;
}
parameters {
  vector[K] beta;
  real<lower=0> shape;
  real<lower=0> tau;
  vector[J] frailty;
}
model {
  beta ~ normal(0, 2);
  shape ~ gamma(2, 1);
  tau ~ exponential(1);
  frailty ~ normal(0, tau);
  for (n in 1:N) {
    real scale = exp(-(X[n] * beta + frailty[site[n]]) / shape);
    if (event[n]) {
      t[n] ~ weibull(shape, scale);
    } else {
      target += weibull_lccdf(t[n] | shape, scale);
    }
  }
}
