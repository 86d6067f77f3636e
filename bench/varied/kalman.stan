// State space: a Kalman filter for a local linear trend with a cycle.
data {
  int T;
  vector[T] y;
}
parameters {
  vector<lower=0>[4] noise;
  real<lower=0> sigma;
  real<lower=0, upper=1> damping;
  real<lower=0, upper=pi()> frequency;
}
model {
  real c = damping * cos(frequency);
  real s = damping * sin(frequency);
  matrix[4, 4] F = [[1, 1, 0, 0], [0, 1, 0, 0], [0, 0, c, s], [0, 0, -s, c]];
  row_vector[4] H = [1, 0, 1, 0];
  vector[4] m = rep_vector(0, 4);
  matrix[4, 4] P = identity_matrix(4);
  noise ~ std_normal();
  sigma ~ std_normal();
  for (t in 1:T) {
    m = F * m;
    P = F * P * F' + diag_matrix(square(noise));
    real S = H * P * H' + square(sigma);
    vector[4] gain = P * H' / S;
    y[t] ~ normal(H * m, sqrt(S));
    m += gain * (y[t] - H * m);
    P -= S * gain * gain';
  }
}
