// Recovers the conductivity of an aquifer from the heads in some wells.
functions {
  vector heads(vector log_conductivity);  // aquifer.py binds this to the groundwater equation.
}
data {
  int<lower=1> nodes, modes, wells;
  matrix[nodes, modes] basis;  // Smooth fields, each scaled to its prior size.
  vector[wells] measured;
  real<lower=0> noise;
}
parameters {
  vector[modes] z;
}
transformed parameters {
  vector[nodes] log_conductivity = basis * z;
}
model {
  z ~ std_normal();
  measured ~ normal(heads(log_conductivity), noise);
}
generated quantities {
  vector[wells] predicted = heads(log_conductivity);
}
