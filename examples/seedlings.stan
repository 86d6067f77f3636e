// Does shade help seedlings to survive? Each site has six trays, under more or less shade.
// The data in seedlings.json are simulated, with baseline = 0.3, shade_effect = 1 and site_sd = 0.7.
data {
  int<lower=1> trays;
  int<lower=1> sites;
  array[trays] int<lower=1, upper=sites> site;
  vector[trays] shade;
  array[trays] int<lower=0> planted;
  array[trays] int<lower=0> survived;
}
parameters {
  real baseline;
  real shade_effect;
  real<lower=0> site_sd;
  vector[sites] site_level;
}
model {
  baseline ~ normal(0, 1.5);
  shade_effect ~ normal(0, 1.5);
  site_sd ~ normal(0, 1);
  site_level ~ normal(baseline, site_sd);
  survived ~ binomial_logit(planted, site_level[site] + shade_effect * shade);
}
generated quantities {
  real survival_at_a_new_site = inv_logit(normal_rng(baseline, site_sd));
}
