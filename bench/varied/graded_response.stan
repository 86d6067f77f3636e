// Item response: ordered answers, with cut points and a discrimination for each item.
data {
  int I;
  int J;
  int C;
  array[J, I] int<lower=1, upper=C> y;
}
parameters {
  vector[J] ability;
  vector<lower=0>[I] discrimination;
  array[I] ordered[C - 1] cuts;
}
model {
  ability ~ std_normal();
  discrimination ~ lognormal(0, 0.5);
  for (i in 1:I) {
    cuts[i] ~ normal(0, 3);
    for (j in 1:J) y[j, i] ~ ordered_logistic(discrimination[i] * ability[j], cuts[i]);
  }
}
