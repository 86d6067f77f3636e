// Pharmacokinetics: oral doses in a linear two-compartment model, stepped by a matrix exponential.
data {
  int J;
  int T;
  vector[T] gap;
  vector[T] dose;
  array[J] vector[T] y;
}
parameters {
  vector[4] mu;
  vector<lower=0>[4] omega;
  array[J] vector[4] z;
  real<lower=0> sigma;
}
model {
  mu ~ normal(-1, 1);
  omega ~ normal(0, 0.5);
  sigma ~ std_normal();
  for (j in 1:J) {
    vector[4] k = exp(mu + omega .* z[j]);
    matrix[3, 3] rates = [[-k[1], 0, 0], [k[1], -k[2] - k[3], k[4]], [0, k[3], -k[4]]];
    vector[3] amount = rep_vector(0, 3);
    z[j] ~ std_normal();
    for (t in 1:T) {
      amount[1] += dose[t];
      amount = matrix_exp(gap[t] * rates) * amount;
      y[j, t] ~ lognormal(log(amount[2]), sigma);
    }
  }
}
