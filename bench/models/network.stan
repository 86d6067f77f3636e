// Regression by a neural network with one hidden layer.
data {
  int<lower=1> N;
  int<lower=1> K;
  int<lower=1> H;
  matrix[N, K] X;
  vector[N] y;
}
parameters {
  matrix[K, H] W;
  row_vector[H] b;
  vector[H] v;
  real<lower=0> sigma;
}
model {
  to_vector(W) ~ std_normal();
  b ~ std_normal();
  v ~ std_normal();
  sigma ~ std_normal();
  y ~ normal(tanh(X * W + rep_matrix(b, N)) * v, sigma);
}
