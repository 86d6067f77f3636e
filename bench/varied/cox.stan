// Survival: Cox's partial likelihood, with the rows in order of decreasing time.
data {
  int N;
  int K;
  matrix[N, K] X;
  array[N] int<lower=0, upper=1> event;
}
parameters {
  vector[K] beta;
}
model {
  vector[N] eta = X * beta;
  real at_risk = negative_infinity();
  beta ~ normal(0, 2);
  for (n in 1:N) {
    at_risk = log_sum_exp(at_risk, eta[n]);
    if (event[n]) target += eta[n] - at_risk;
  }
}
