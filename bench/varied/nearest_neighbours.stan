// Spatial: a nearest-neighbour Gaussian process, with one small factorisation a site.
data {
  int N;
  int M;
  array[N] vector[2] place;
  array[N, M] int neighbour;
  vector[N] y;
}
parameters {
  real mu;
  real<lower=0> variance;
  real<lower=0> nugget;
  real<lower=0> decay;
}
model {
  variance ~ std_normal();
  nugget ~ std_normal();
  decay ~ gamma(3, 1);
  y[1] ~ normal(mu, sqrt(variance + nugget));
  for (n in 2:N) {
    int m = min(n - 1, M);
    array[m] int near = neighbour[n, 1:m];
    matrix[m, m] C;
    vector[m] c;
    for (i in 1:m) {
      c[i] = variance * exp(-decay * distance(place[n], place[near[i]]));
      for (j in 1:m) C[i, j] = variance * exp(-decay * distance(place[near[i]], place[near[j]]));
    }
    matrix[m, m] L = cholesky_decompose(add_diag(C, nugget));
    vector[m] w = mdivide_left_tri_low(L, c);
    y[n] ~ normal(mu + dot_product(w, mdivide_left_tri_low(L, y[near] - mu)), sqrt(variance + nugget - dot_self(w)));
  }
}
