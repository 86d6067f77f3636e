// A self-exciting point process with a power-law kernel, so each event depends on all before it.
data {
  int N;
  vector[N] t;
}
parameters {
  real<lower=0> base;
  real<lower=0, upper=1> branching;
  real<lower=0> c;
  real<lower=1> p;
}
model {
  base ~ exponential(1);
  c ~ exponential(1);
  p ~ normal(1, 1);
  for (n in 1:N) {
    real rate = base;
    for (m in 1:n - 1) rate += branching * (p - 1) / c * pow(1 + (t[n] - t[m]) / c, -p);
    target += log(rate) - branching * (1 - pow(1 + (t[N] - t[n]) / c, 1 - p));
  }
  target += -base * t[N];
}
