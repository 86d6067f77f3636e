// Discrete choice among ragged sets of options, with correlated tastes for each person.
data {
  int R;
  int S;
  int J;
  int K;
  matrix[R, K] X;
  array[S] int start;
  array[S] int options;
  array[S] int person;
  array[S] int choice;
}
parameters {
  vector[K] mu;
  vector<lower=0>[K] tau;
  cholesky_factor_corr[K] L;
  array[J] vector[K] taste;
}
model {
  mu ~ std_normal();
  tau ~ std_normal();
  L ~ lkj_corr_cholesky(2);
  taste ~ multi_normal_cholesky(mu, diag_pre_multiply(tau, L));
  for (s in 1:S) {
    choice[s] ~ categorical_logit(X[start[s]:start[s] + options[s] - 1] * taste[person[s]]);
  }
}
