// The embedded Laplace approximation. f is the log likelihood, closed over its other arguments.

tuple(vector, real, int, int, int, int) generate_laplace_options(vector theta_init) {
  return (theta_init, sqrt(machine_precision()), 500, 1, 1000, 1);
}

tuple(vector, real, int, int, int, int) generate_laplace_options(int size) {
  return generate_laplace_options(rep_vector(0, size));
}

void check_laplace__(int block_size, matrix K, tuple(vector, real, int, int, int, int) options) {
  require_square__(K, "The covariance matrix");
  require_not_empty__(K, "The covariance matrix");
  require_same_size__(size(options.1), "the size of the initial guess", rows(K), "the rows of the covariance matrix");
  require__(block_size > 0 && rows(K) % max__(block_size, 1) == 0, "hessian_block_size is ", block_size,
            ", but must be positive and divide the number of latent variables, ", rows(K));
  check_each_finite__(options.1, "The initial guess");
  check_nonnegative__(options.2, "The tolerance");
  check_positive__(options.3, "max_num_steps");
  check_bounded__(options.4, 1, 3, "The solver");
  check_symmetric__(K, "The covariance matrix");
}

real laplace_density__(T f, int block_size, matrix K, tuple(vector, real, int, int, int, int) options) {
  check_laplace__(block_size, K, options);
  auto p = closure_parameters__(f);
  int n = is_parameter__(K, p) ? rows(K) : 0;
  vector[1] density;
  matrix[n, n] K_gradient;
  vector[size(p)] p_gradient;
  solver__("laplace_density", f, is_parameter__(K, p) ? "third" : "second", rows(K), 3, density, K_gradient, p_gradient,
           value__(K), block_size, value__(options.1), options.2, options.3, options.5);
  return with_laplace_gradient__(density[1], K, K_gradient, p, p_gradient);
}

real with_laplace_gradient__(real density, matrix K, matrix K_gradient, vector p, vector p_gradient) {
  real result = density;
  @adjoint(result) {
    add_adjoint__(K, adjoint__(result) * K_gradient);
    add_adjoint__(p, adjoint__(result) * p_gradient);
  }
  return result;
}

vector laplace_draw__(T f, int block_size, matrix K, tuple(vector, real, int, int, int, int) options) {
  check_laplace__(block_size, K, options);
  vector[rows(K)] draw = vector_of__(rows(K), i, normal__());
  solver__("laplace_draw", f, "second", rows(K), 1, draw, K, block_size, options.1, options.2, options.3, options.5);
  return draw;
}

tuple(vector, matrix) laplace_solve__(T f, int block_size, matrix K, tuple(vector, real, int, int, int, int) options) {
  check_laplace__(block_size, K, options);
  vector[rows(K)] mode;
  matrix[rows(K), rows(K)] Sigma;
  solver__("laplace_posterior", f, "second", rows(K), 2, mode, Sigma, K, block_size, value__(options.1), options.2,
           options.3, options.5);
  return (mode, cholesky__(symmetrize_from_lower_tri(Sigma), "The posterior covariance"));
}

// The built-in likelihoods keep every constant, also under `~`, as Stan's do.

vector grouped_predictor__(vector theta, array[] int y, array[] int y_index, vector m) {
  require_same_size__(size(y), "the size of y", size(y_index), "that of y_index");
  require_same_size__(size(m), "the size of the mean", size(theta), "the rows of the covariance matrix");
  return theta[y_index] + m[y_index];
}

real grouped_poisson_log__(vector theta, array[] int y, array[] int y_index, vector m) {
  return poisson_log_lpmf(y | grouped_predictor__(theta, y, y_index, m));
}

real grouped_bernoulli_logit__(vector theta, array[] int y, array[] int y_index, vector m) {
  return bernoulli_logit_lpmf(y | grouped_predictor__(theta, y, y_index, m));
}

real grouped_neg_binomial_2_log__(vector theta, array[] int y, array[] int y_index, real eta, vector m) {
  return neg_binomial_2_log_lpmf(y | grouped_predictor__(theta, y, y_index, m), eta);
}

real grouped_neg_binomial_2_log__(vector theta, array[] int y, array[] int y_index, vector eta, vector m) {
  require_same_size__(size(eta), "the size of eta", size(theta), "the rows of the covariance matrix");
  return neg_binomial_2_log_lpmf(y | grouped_predictor__(theta, y, y_index, m), eta[y_index]);
}
