// Two-parameter logistic item response.
data {
  int<lower=1> N;
  int<lower=1> I;
  int<lower=1> J;
  array[N] int<lower=1, upper=I> item;
  array[N] int<lower=1, upper=J> person;
  array[N] int<lower=0, upper=1> y;
}
parameters {
  vector<lower=0>[I] a;
  vector[I] b;
  vector[J] theta;
}
model {
  a ~ lognormal(0, 1);
  b ~ normal(0, 2);
  theta ~ std_normal();
  y ~ bernoulli_logit(a[item] .* (theta[person] - b[item]));
}
