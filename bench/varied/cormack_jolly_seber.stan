// Capture-recapture, with survival that varies by animal and capture that varies by occasion.
functions {
  int first_capture(array[] int y) {
    for (t in 1:size(y)) {
      if (y[t]) return t;
    }
    return 0;
  }
  int last_capture(array[] int y) {
    for (back in 1:size(y)) {
      if (y[size(y) + 1 - back]) return size(y) + 1 - back;
    }
    return 0;
  }
}
data {
  int N;
  int T;
  array[N, T] int<lower=0, upper=1> y;
  vector[N] mass;
}
parameters {
  real a;
  real b;
  vector<lower=0, upper=1>[T] p;
}
transformed parameters {
  vector[N] phi = inv_logit(a + b * mass);
  matrix[N, T] chi;
  for (n in 1:N) {
    chi[n, T] = 1;
    for (back in 1:T - 1) {
      int t = T - back;
      chi[n, t] = 1 - phi[n] + phi[n] * (1 - p[t + 1]) * chi[n, t + 1];
    }
  }
}
model {
  for (n in 1:N) {
    int first = first_capture(y[n]);
    int last = last_capture(y[n]);
    if (first == 0) continue;
    for (t in first + 1:last) {
      1 ~ bernoulli(phi[n]);
      y[n, t] ~ bernoulli(p[t]);
    }
    1 ~ bernoulli(chi[n, last]);
  }
}
