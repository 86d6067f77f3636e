// The categorical, multinomial and Dirichlet distributions.

void check_categories__(array[] int y, int K) {
  for (n in 1:size(y)) check_bounded__(y[n], 1, K, "The category");
}

real categorical_lpmf(int y, vector theta) {
  check_bounded__(y, 1, size(theta), "The category");
  check_simplex__(theta, "Probabilities parameter");
  return term__(log(theta[y]), theta);
}

// The counts depend on the data alone, so an evaluation takes one logarithm for each category.
real categorical_lpmf(array[] int y, vector theta) {
  check_categories__(y, size(theta));
  check_simplex__(theta, "Probabilities parameter");
  return term__(weighted_logs__(category_counts__(y, size(theta)), theta), theta);
}

array[] int category_counts__(array[] int y, int K) {
  array[K] int counts = zeros_int_array(K);
  for (n in 1:size(y)) counts[y[n]] += 1;
  return counts;
}

real weighted_logs__(array[] int counts, vector theta) {
  return sum_of__(size(counts), k, counts[k] * log(select__(counts[k] == 0, 1.0, theta[k])));
}

real categorical_logit_lpmf(int y, vector beta) {
  check_bounded__(y, 1, size(beta), "The category");
  check_each_finite__(beta, "Log odds parameter");
  return term__(beta[y] - log_sum_exp(beta), beta);
}

real categorical_logit_lpmf(array[] int y, vector beta) {
  check_categories__(y, size(beta));
  check_each_finite__(beta, "Log odds parameter");
  if (size(y) == 0) return 0;
  return term__(dot_product(to_vector(category_counts__(y, size(beta))), log_softmax(beta)), beta);
}

real categorical_logit_glm_lpmf(array[] int y, matrix x, vector alpha, matrix beta) {
  int K = cols(beta);
  require_same_size__(size(y), "the number of outcomes", rows(x), "the rows of the predictors");
  require_same_size__(size(alpha), "the number of intercepts", K, "the columns of the weights");
  require_multiplicable__(cols(x), rows(beta));
  if (K == 1) return 0;
  check_categories__(y, K);
  if (!keeps__(x, alpha, beta)) return 0;
  matrix[rows(x), K] products = x * beta;
  return sum_of__(size(y), n, categorical_logit_lpmf(y[n] | products[n]' + alpha));
}

real categorical_logit_glm_lpmf(int y, matrix x, vector alpha, matrix beta) {
  return categorical_logit_glm_lupmf(rep_array(y, rows(x)) | x, alpha, beta);
}

real categorical_logit_glm_lpmf(array[] int y, row_vector x, vector alpha, matrix beta) {
  auto log_odds = (x * beta)' + alpha;
  if (size(alpha) == 1) return 0;
  check_categories__(y, size(alpha));
  return term__(categorical_logit_lpmf(y | log_odds), x, alpha, beta);
}

real categorical_logit_glm_lpmf(int y, row_vector x, vector alpha, matrix beta) {
  return categorical_logit_glm_lupmf({y} | to_matrix(x), alpha, beta);
}

// The weights need not sum to 1. A category without weight is never drawn.
int weighted_draw__(vector weights) {
  real rest = uniform__() * sum(weights);
  int chosen = 1;
  for (k in 1:size(weights)) {
    chosen = select__(rest > 0 && weights[k] > 0, k, chosen);
    rest -= weights[k];
  }
  return chosen;
}

int categorical_rng(vector theta) {
  check_simplex__(theta, "Probabilities parameter");
  return weighted_draw__(theta);
}

int categorical_logit_rng(vector beta) {
  require_not_empty__(beta, "Log odds parameter");
  check_each_finite__(beta, "Log odds parameter");
  return weighted_draw__(softmax(beta));
}

void check_counts__(array[] int y, vector parameter) {
  require_same_size__(size(y), "the number of counts", size(parameter), "the size of the parameter");
  check_each_nonnegative__(y, "A count");
}

real log_multinomial_coefficient__(array[] int y) {
  return lgamma(sum(y) + 1.0) - sum_of__(size(y), k, lgamma(y[k] + 1.0));
}

real multinomial_lpmf(array[] int y, vector theta) {
  check_counts__(y, theta);
  check_simplex__(theta, "Probabilities parameter");
  return term__(weighted_logs__(y, theta), theta) + term__(log_multinomial_coefficient__(y));
}

real multinomial_logit_lpmf(array[] int y, vector beta) {
  check_counts__(y, beta);
  check_each_finite__(beta, "Log odds parameter");
  return term__(dot_product(to_vector(y), beta - log_sum_exp(beta)), beta) + term__(log_multinomial_coefficient__(y));
}

// Each count is binomial, given those before it.
array[] int multinomial_rng(vector theta, int N) {
  check_simplex__(theta, "Probabilities parameter");
  check_nonnegative__(N, "The number of trials");
  vector[size(theta)] remaining = reverse(cumulative_sum(reverse(theta)));
  array[size(theta)] int y;
  int trials = N;
  for (k in 1:size(theta)) {
    y[k] = trials > 0 ? binomial_rng(trials, theta[k] / remaining[k]) : 0;
    trials -= y[k];
  }
  return y;
}

array[] int multinomial_logit_rng(vector beta, int N) {
  check_each_finite__(beta, "Log odds parameter");
  return multinomial_rng(softmax(beta), N);
}

real log_dirichlet_constant__(V alpha) { return lgamma(sum(alpha)) - sum(lgamma(alpha)); }

// A probability of 0 with a prior size of 1 has a finite density.
real dirichlet_kernel__(vector theta, vector alpha) {
  require_same_size__(size(theta), "the number of probabilities", size(alpha), "the number of prior sample sizes");
  for (k in 1:size(alpha)) check_positive__(alpha[k], "Prior sample size");
  check_simplex__(theta, "Probabilities");
  return sum_of__(size(theta), k, (alpha[k] - 1) * log(select__(alpha[k] == 1 && theta[k] == 0, 1.0, theta[k])));
}

vector nth_vector__(T x, int n) { return rank__(x) == 1 ? to_vector(x) : to_vector(x[n]); }

@whole real dirichlet_lpdf(vectors theta, vectors alpha) {
  int count = vector_count__(theta, alpha);
  real kernel = sum_of__(count, n, dirichlet_kernel__(nth_vector__(theta, n), nth_vector__(alpha, n)));
  if (!keeps__(alpha)) return term__(kernel, theta);
  if (rank__(alpha) == 1) return kernel + count * log_dirichlet_constant__(alpha);
  return kernel + sum_of__(count, n, log_dirichlet_constant__(alpha[n]));
}

// Gamma draws as logarithms, since those of a small shape underflow.
vector dirichlet_rng(vector alpha) {
  check_each_positive_finite__(alpha, "Prior sample size");
  vector[size(alpha)] log_draws;
  for (k in 1:size(alpha)) log_draws[k] = log_gamma_draw__(alpha[k]);
  return softmax(log_draws);
}

// Stan keeps the factorials, except for one factor of each.
real dirichlet_multinomial_lpmf(array[] int y, vector alpha) {
  check_counts__(y, alpha);
  check_each_positive_finite__(alpha, "Prior size parameter");
  int total = sum(y);
  if (!keeps__(alpha) || total == 0) return 0;
  return lbeta(sum(alpha), total) - sum_of__(size(y), k, y[k] > 0 ? lbeta(alpha[k], y[k]) : 0.0)
         + term__(log(total) - sum_of__(size(y), k, log(max__(y[k], 1))));
}

array[] int dirichlet_multinomial_rng(vector alpha, int N) { return multinomial_rng(dirichlet_rng(alpha), N); }
