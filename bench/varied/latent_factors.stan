// Collaborative filtering: sparse counts from a low-rank product.
data {
  int N;
  int U;
  int V;
  int D;
  array[N] int<lower=1, upper=U> user;
  array[N] int<lower=1, upper=V> item;
  array[N] int<lower=0> y;
}
parameters {
  array[U] vector[D] a;
  array[V] vector[D] b;
  real<lower=0> phi;
}
model {
  vector[N] eta;
  for (u in 1:U) a[u] ~ normal(0, 0.5);
  for (v in 1:V) b[v] ~ normal(0, 0.5);
  phi ~ exponential(0.2);
  for (n in 1:N) eta[n] = dot_product(a[user[n]], b[item[n]]);
  y ~ neg_binomial_2_log(eta, phi);
}
