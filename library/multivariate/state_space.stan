// Hidden Markov models, and the Gaussian dynamic linear model.

// The likelihoods of each step, scaled so that the greatest is 1.
matrix scaled_likelihoods__(matrix log_omegas, row_vector shifts) {
  return matrix_of__(rows(log_omegas), cols(log_omegas), k, n, exp(log_omegas[k, n] - shifts[n]));
}

row_vector likelihood_shifts__(matrix log_omegas) {
  return row_vector_of__(cols(log_omegas), n, exponent_shift__(log_omegas[:, n]));
}

// The forward algorithm. Column n is the joint probability of state and observation n, given the earlier observations.
matrix hmm_filter__(matrix omegas, matrix Gamma, vector rho) {
  int K = rows(omegas);
  require_square__(Gamma, "Gamma");
  require_same_size__(rows(Gamma), "the rows of Gamma", K, "the rows of log_omegas");
  require_same_size__(size(rho), "the size of rho", K, "the rows of log_omegas");
  check_simplex__(rho, "rho");
  check_stochastic_row__(Gamma, "Gamma");
  matrix[K, cols(omegas)] joint;
  if (cols(omegas) > 0) joint[:, 1] = omegas[:, 1] .* rho;
  for (n in 2:cols(omegas)) {
    real total = sum(joint[:, n - 1]);
    real scale = total > 0 ? 1 / total : 0.0;
    for (k in 1:K) joint[k, n] = omegas[k, n] * scale * sum_of__(K, i, Gamma[i, k] * joint[i, n - 1]);
  }
  return joint;
}

real hmm_marginal(matrix log_omegas, matrix Gamma, vector rho) {
  auto shifts = likelihood_shifts__(log_omegas);
  auto joint = hmm_filter__(scaled_likelihoods__(log_omegas, shifts), Gamma, rho);
  return sum_of__(cols(joint), n, shifts[n] + log(sum(joint[:, n])));
}

matrix hmm_hidden_state_prob(data matrix log_omegas, data matrix Gamma, data vector rho) {
  auto omegas = scaled_likelihoods__(log_omegas, likelihood_shifts__(log_omegas));
  auto posterior = hmm_filter__(omegas, Gamma, rho);
  vector[size(rho)] future = ones_vector(size(rho));
  for (step in 1:cols(omegas)) {
    int n = cols(omegas) + 1 - step;
    vector[size(rho)] weights = posterior[:, n] .* future;
    posterior[:, n] = weights / sum(weights);
    vector[size(rho)] earlier = Gamma * (omegas[:, n] .* future);
    future = earlier / sum(earlier);
  }
  return posterior;
}

array[] int hmm_latent_rng(matrix log_omegas, matrix Gamma, vector rho) {
  int N = cols(log_omegas);
  auto joint = hmm_filter__(scaled_likelihoods__(log_omegas, likelihood_shifts__(log_omegas)), Gamma, rho);
  array[N] int states;
  for (step in 1:N) {
    int n = N + 1 - step;
    states[n] = weighted_draw__(n == N ? joint[:, n] : joint[:, n] .* Gamma[:, states[n + 1]]);
    check__(joint[states[n], n] > 0, "the observations have probability 0");
  }
  return states;
}

// A matrix passes if it is positive definite after a nudge of the size of its rounding errors.
void check_semidefinite__(matrix A, string name) {
  require_not_empty__(A, name);
  check_each_finite__(A, name);
  auto factor = cholesky__(value__(add_diag(A, 1e-14 * abs(trace(A)) + 1e-300)), name);
}

// The Kalman filter.
real gaussian_dlm_obs_lpdf(matrix y, matrix F, matrix G, matrix noise, matrix W, vector m0, matrix C0) {
  int states = rows(G);
  int series = rows(y);
  require_square__(G, "G");
  require_same_size__(cols(F), "the columns of F", series, "the rows of y");
  require_same_size__(rows(F), "the rows of F", states, "the rows of G");
  require_same_size__(rows(noise), "the rows of V", series, "the rows of y");
  require_same_size__(rows(W), "the rows of W", states, "the rows of G");
  require_same_size__(size(m0), "the size of m0", states, "the rows of G");
  require_same_size__(rows(C0), "the rows of C0", states, "the rows of G");
  check_each_finite__(y, "y");
  check_each_finite__(F, "F");
  check_each_finite__(G, "G");
  check_each_finite__(m0, "m0");
  check_semidefinite__(noise, "V");
  check_semidefinite__(W, "W");
  check_semidefinite__(C0, "C0");
  if (!keeps__(y, F, G, noise, W, m0, C0)) return 0;
  real log_density = 0;
  vector[states] m = m0;
  matrix[states, states] C = C0;
  for (t in 1:cols(y)) {
    vector[states] a = G * m;
    matrix[states, states] R = symmetric_part__(G * C * G') + W;
    matrix[series, states] cross = F' * R;
    matrix[series, series] L = cholesky__(symmetric_part__(cross * F) + noise, "The predictive covariance");
    vector[series] z = mdivide_left_tri_low(L, y[:, t] - F' * a);
    matrix[series, states] gain = mdivide_left_tri_low(L, cross);
    m = a + gain' * z;
    C = R - crossprod(gain);
    log_density -= sum_log_diagonal__(L) + 0.5 * dot_self(z);
  }
  return log_density + term__(normal_constant__(size(y)));
}

real gaussian_dlm_obs_lpdf(matrix y, matrix F, matrix G, vector noise, matrix W, vector m0, matrix C0) {
  check_each_nonnegative__(noise, "V");
  return gaussian_dlm_obs_lupdf(y | F, G, diag_matrix(noise), W, m0, C0);
}
