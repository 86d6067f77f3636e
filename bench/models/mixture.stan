// A mixture of normals, with the components summed out.
data {
  int<lower=1> N;
  int<lower=1> C;
  vector[N] y;
}
parameters {
  simplex[C] weights;
  ordered[C] mu;
  vector<lower=0>[C] sigma;
}
model {
  mu ~ normal(0, 5);
  sigma ~ lognormal(0, 1);
  for (n in 1:N) {
    vector[C] terms = log(weights);
    for (c in 1:C) {
      terms[c] += normal_lpdf(y[n] | mu[c], sigma[c]);
    }
    target += log_sum_exp(terms);
  }
}
