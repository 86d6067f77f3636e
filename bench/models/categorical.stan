// Multinomial logistic regression.
data {
  int<lower=1> N;
  int<lower=1> K;
  int<lower=2> C;
  matrix[N, K] X;
  array[N] int<lower=1, upper=C> y;
}
parameters {
  matrix[K, C] B;
}
model {
  matrix[N, C] eta = X * B;
  to_vector(B) ~ normal(0, 2);
  for (n in 1:N) {
    y[n] ~ categorical_logit(eta[n]');
  }
}
