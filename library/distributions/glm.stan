// Generalised linear models, as their plain definitions. The compiler fuses the product with the likelihood.

real bernoulli_logit_glm_lpmf(int y, matrix x, real alpha, vector beta) {
  return bernoulli_logit_lupmf(y | alpha + x * beta);
}

real bernoulli_logit_glm_lpmf(int y, matrix x, vector alpha, vector beta) {
  return bernoulli_logit_lupmf(y | alpha + x * beta);
}

real bernoulli_logit_glm_lpmf(array[] int y, row_vector x, real alpha, vector beta) {
  return bernoulli_logit_lupmf(y | alpha + x * beta);
}

real bernoulli_logit_glm_lpmf(array[] int y, row_vector x, vector alpha, vector beta) {
  return bernoulli_logit_lupmf(y | alpha + x * beta);
}

real bernoulli_logit_glm_lpmf(array[] int y, matrix x, real alpha, vector beta) {
  return bernoulli_logit_lupmf(y | alpha + x * beta);
}

real bernoulli_logit_glm_lpmf(array[] int y, matrix x, vector alpha, vector beta) {
  return bernoulli_logit_lupmf(y | alpha + x * beta);
}

array[] int bernoulli_logit_glm_rng(row_vector x, vector alpha, vector beta) {
  return bernoulli_logit_rng(alpha + x * beta);
}

array[] int bernoulli_logit_glm_rng(matrix x, vector alpha, vector beta) {
  return bernoulli_logit_rng(alpha + x * beta);
}

real binomial_logit_glm_lpmf(int n, int N, matrix x, real alpha, vector beta) {
  return binomial_logit_lupmf(n | N, alpha + x * beta);
}

real binomial_logit_glm_lpmf(int n, int N, matrix x, vector alpha, vector beta) {
  return binomial_logit_lupmf(n | N, alpha + x * beta);
}

real binomial_logit_glm_lpmf(int n, array[] int N, matrix x, real alpha, vector beta) {
  return binomial_logit_lupmf(n | N, alpha + x * beta);
}

real binomial_logit_glm_lpmf(array[] int n, int N, matrix x, real alpha, vector beta) {
  return binomial_logit_lupmf(n | N, alpha + x * beta);
}

real binomial_logit_glm_lpmf(array[] int n, array[] int N, row_vector x, real alpha, vector beta) {
  return binomial_logit_lupmf(n | N, alpha + x * beta);
}

real binomial_logit_glm_lpmf(array[] int n, array[] int N, row_vector x, vector alpha, vector beta) {
  return binomial_logit_lupmf(n | N, alpha + x * beta);
}

real binomial_logit_glm_lpmf(array[] int n, array[] int N, matrix x, real alpha, vector beta) {
  return binomial_logit_lupmf(n | N, alpha + x * beta);
}

real binomial_logit_glm_lpmf(array[] int n, array[] int N, matrix x, vector alpha, vector beta) {
  return binomial_logit_lupmf(n | N, alpha + x * beta);
}

real poisson_log_glm_lpmf(int y, matrix x, real alpha, vector beta) {
  return poisson_log_lupmf(y | alpha + x * beta);
}

real poisson_log_glm_lpmf(int y, matrix x, vector alpha, vector beta) {
  return poisson_log_lupmf(y | alpha + x * beta);
}

real poisson_log_glm_lpmf(array[] int y, row_vector x, real alpha, vector beta) {
  return poisson_log_lupmf(y | alpha + x * beta);
}

real poisson_log_glm_lpmf(array[] int y, row_vector x, vector alpha, vector beta) {
  return poisson_log_lupmf(y | alpha + x * beta);
}

real poisson_log_glm_lpmf(array[] int y, matrix x, real alpha, vector beta) {
  return poisson_log_lupmf(y | alpha + x * beta);
}

real poisson_log_glm_lpmf(array[] int y, matrix x, vector alpha, vector beta) {
  return poisson_log_lupmf(y | alpha + x * beta);
}

real neg_binomial_2_log_glm_lpmf(int y, matrix x, real alpha, vector beta, real phi) {
  return neg_binomial_2_log_regression__(y, alpha + x * beta, phi, keeps__(x, alpha, beta), keeps__(phi), keeps__());
}

real neg_binomial_2_log_glm_lpmf(int y, matrix x, vector alpha, vector beta, real phi) {
  return neg_binomial_2_log_regression__(y, alpha + x * beta, phi, keeps__(x, alpha, beta), keeps__(phi), keeps__());
}

real neg_binomial_2_log_glm_lpmf(array[] int y, row_vector x, real alpha, vector beta, real phi) {
  return neg_binomial_2_log_regression__(y, alpha + x * beta, phi, keeps__(x, alpha, beta), keeps__(phi), keeps__());
}

real neg_binomial_2_log_glm_lpmf(array[] int y, row_vector x, vector alpha, vector beta, real phi) {
  return neg_binomial_2_log_regression__(y, alpha + x * beta, phi, keeps__(x, alpha, beta), keeps__(phi), keeps__());
}

real neg_binomial_2_log_glm_lpmf(array[] int y, matrix x, real alpha, vector beta, real phi) {
  return neg_binomial_2_log_regression__(y, alpha + x * beta, phi, keeps__(x, alpha, beta), keeps__(phi), keeps__());
}

real neg_binomial_2_log_glm_lpmf(array[] int y, matrix x, vector alpha, vector beta, real phi) {
  return neg_binomial_2_log_regression__(y, alpha + x * beta, phi, keeps__(x, alpha, beta), keeps__(phi), keeps__());
}

real normal_id_glm_lpdf(real y, matrix x, real alpha, vector beta, real sigma) {
  return normal_lupdf(y | alpha + x * beta, sigma);
}

real normal_id_glm_lpdf(real y, matrix x, real alpha, vector beta, vector sigma) {
  return normal_lupdf(y | alpha + x * beta, sigma);
}

real normal_id_glm_lpdf(real y, matrix x, vector alpha, vector beta, real sigma) {
  return normal_lupdf(y | alpha + x * beta, sigma);
}

real normal_id_glm_lpdf(real y, matrix x, vector alpha, vector beta, vector sigma) {
  return normal_lupdf(y | alpha + x * beta, sigma);
}

real normal_id_glm_lpdf(vector y, row_vector x, real alpha, vector beta, real sigma) {
  return normal_lupdf(y | alpha + x * beta, sigma);
}

real normal_id_glm_lpdf(vector y, row_vector x, real alpha, vector beta, vector sigma) {
  return normal_lupdf(y | alpha + x * beta, sigma);
}

real normal_id_glm_lpdf(vector y, row_vector x, vector alpha, vector beta, real sigma) {
  return normal_lupdf(y | alpha + x * beta, sigma);
}

real normal_id_glm_lpdf(vector y, row_vector x, vector alpha, vector beta, vector sigma) {
  return normal_lupdf(y | alpha + x * beta, sigma);
}

real normal_id_glm_lpdf(vector y, matrix x, real alpha, vector beta, real sigma) {
  return normal_lupdf(y | alpha + x * beta, sigma);
}

real normal_id_glm_lpdf(vector y, matrix x, real alpha, vector beta, vector sigma) {
  return normal_lupdf(y | alpha + x * beta, sigma);
}

real normal_id_glm_lpdf(vector y, matrix x, vector alpha, vector beta, real sigma) {
  return normal_lupdf(y | alpha + x * beta, sigma);
}

real normal_id_glm_lpdf(vector y, matrix x, vector alpha, vector beta, vector sigma) {
  return normal_lupdf(y | alpha + x * beta, sigma);
}
