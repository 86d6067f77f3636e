// The multivariate normal and Student t distributions, and Gaussian processes with several outputs.

real vector_element__(T x, int n, int k) { return rank__(x) == 1 ? x[k] : x[n, k]; }
int vector_size__(T x) { return dim__(x, rank__(x)); }

// How many terms two arguments make, when each is a vector or an array of vectors.
int vector_count__(T y, V mu) { return rank__(y) == 1 ? 1 : size(y); }

int vector_count__(T y, array[] V mu) {
  if (rank__(y) > 1) require_same_size__(size(y), "the number of random variables", size(mu), "that of locations");
  return size(mu);
}

// y - mu, with a column for each term. S is the matrix that scales it.
@whole matrix residuals__(vectors y, vectors mu, matrix S) {
  int K = rows(S);
  int count = vector_count__(y, mu);
  require_square__(S, "The matrix parameter");
  if (count > 0) {
    require_same_size__(vector_size__(y), "the size of the random variable", vector_size__(mu), "that of the location");
    require_same_size__(vector_size__(y), "the size of the random variable", K, "the rows of the matrix parameter");
  }
  check_each_finite__(mu, "Location parameter");
  check_each_not_nan__(y, "Random variable");
  return matrix_of__(K, count, k, n, vector_element__(y, n, k) - vector_element__(mu, n, k));
}

// The squared length of each column of L^-1 R.
row_vector squared_mahalanobis__(matrix R, matrix L) {
  int K = rows(L);
  if (is_small__(K) && !is_small__(cols(R))) {
    // With the inverse at hand, a column needs neither a recurrence nor a division.
    matrix[K, K] W = lower_inverse__(L);
    return row_vector_of__(cols(R), n, sum_of__(K, i, square(sum_of__(i, k, W[i, k] * R[k, n]))));
  }
  return columns_dot_self(lower_solve__(L, R, 0));
}

// The log density of the columns of R under a normal with covariance L L', without its 2 pi.
real normal_kernel__(matrix R, matrix L) {
  if (comes_from__(L, "large_cholesky__") && is_parameter__(L)) {
    return covariance_kernel__(R, source__(L), value__(L));
  }
  return -0.5 * sum(squared_mahalanobis__(R, L)) - term__(cols(R) * sum_log_diagonal__(L), L);
}

// The same for K = L L'. Its adjoint, (A A' - n K^-1) / 2 with A = K^-1 R, costs a third of going through L.
real covariance_kernel__(matrix R, matrix K, matrix L) {
  matrix[rows(R), cols(R)] Z = lower_solve__(L, R, 0);
  real kernel = -0.5 * sum(square(Z)) - cols(R) * sum_log_diagonal__(L);
  @adjoint(kernel) {
    matrix[rows(R), cols(R)] A = lower_solve__(L, Z, 1);
    add_adjoint__(R, -adjoint__(kernel) * A);
    add_adjoint__(K, covariance_adjoint__(A, inverse_from_factor__(L), adjoint__(kernel)));
  }
  return kernel;
}

matrix covariance_adjoint__(matrix A, matrix precision, real weight) {
  int N = rows(A);
  int count = cols(A);
  if (is_thin__(count)) {
    return matrix_of__(N, N, i, j, folded__(i, j, 0.5 * weight * (A[i] * A[j]' - count * precision[i, j])));
  }
  matrix[N, N] outer = product__(A, 0, A, 1);
  return matrix_of__(N, N, i, j, folded__(i, j, 0.5 * weight * (outer[i, j] - count * precision[i, j])));
}

real normal_constant__(int n) { return -n * log_sqrt_two_pi__(); }

void check_factor_parameter__(matrix L, string name) {
  if (!comes_from__(L, "large_cholesky__")) check_cholesky_factor_cov__(L, name);
}

@whole real multi_normal_lpdf(vectors y, vectors mu, matrix Sigma) {
  check_positive__(rows(Sigma), "Covariance matrix rows");
  auto R = residuals__(y, mu, Sigma);
  if (cols(R) == 0) return 0;
  auto L = cholesky__(Sigma, "Covariance matrix");
  return term__(normal_kernel__(R, L), y, mu, Sigma) + term__(normal_constant__(size(R)));
}

@whole real multi_normal_cholesky_lpdf(vectors y, vectors mu, matrix L) {
  auto R = residuals__(y, mu, L);
  if (size(R) == 0) return 0;
  // For single vectors Stan takes any square matrix, and ignores what is above the diagonal.
  if (rank__(y) > 1 || rank__(mu) > 1) check_factor_parameter__(L, "Cholesky factor of the covariance matrix");
  return term__(normal_kernel__(R, L), y, mu, L) + term__(normal_constant__(size(R)));
}

@whole real multi_normal_prec_lpdf(vectors y, vectors mu, matrix Omega) {
  check_positive__(rows(Omega), "Precision matrix rows");
  auto R = residuals__(y, mu, Omega);
  if (cols(R) == 0) return 0;
  real log_det = log_determinant_spd(Omega);
  return term__(-0.5 * trace_quad_form(Omega, R), y, mu, Omega) + term__(0.5 * cols(R) * log_det, Omega)
         + term__(normal_constant__(size(R)));
}

real student_kernel__(matrix R, real nu, matrix L) {
  int K = rows(R);
  real each = term__(lgamma(0.5 * (nu + K)) - lgamma(0.5 * nu) - 0.5 * K * log(nu), nu)
              - term__(sum_log_diagonal__(L), L) - term__(0.5 * K * log_pi__());
  return cols(R) * each - 0.5 * (nu + K) * sum(log1p(squared_mahalanobis__(R, L) * inv(nu)));
}

@whole real multi_student_t_lpdf(vectors y, real nu, vectors mu, matrix Sigma) {
  check_positive_finite__(nu, "Degrees of freedom parameter");
  auto R = residuals__(y, mu, Sigma);
  if (size(R) == 0) return 0;
  auto L = cholesky__(Sigma, "Scale parameter");
  return term__(student_kernel__(R, nu, L), y, nu, mu, Sigma);
}

@whole real multi_student_t_cholesky_lpdf(vectors y, real nu, vectors mu, matrix L) {
  auto R = residuals__(y, mu, L);
  if (size(R) == 0) return 0;
  check_positive_finite__(nu, "Degrees of freedom parameter");
  check_factor_parameter__(L, "Scale parameter");
  return term__(student_kernel__(R, nu, L), y, nu, mu, L);
}

// Row d of y has the covariance Sigma / w[d], so the columns of this result have Sigma.
matrix weighted_outputs__(matrix y, matrix Sigma, vector w) {
  require_same_size__(rows(y), "the rows of the random variable", size(w), "the number of kernel scales");
  require_same_size__(cols(y), "the columns of the random variable", rows(Sigma), "the rows of the kernel");
  require_square__(Sigma, "Kernel");
  check_each_finite__(y, "Random variable");
  check_each_positive_finite__(w, "Kernel scale");
  return diag_post_multiply(y', sqrt(w));
}

real multi_gp_lpdf(matrix y, matrix Sigma, vector w) {
  check_positive__(rows(Sigma), "Kernel rows");
  check_each_finite__(diagonal(Sigma), "Kernel");
  auto R = weighted_outputs__(y, Sigma, w);
  auto L = cholesky__(Sigma, "Kernel");
  return term__(normal_kernel__(R, L), y, Sigma, w) + term__(0.5 * cols(y) * sum(log(w)), w)
         + term__(normal_constant__(size(y)));
}

real multi_gp_cholesky_lpdf(matrix y, matrix L, vector w) {
  auto R = weighted_outputs__(y, L, w);
  check_factor_parameter__(L, "Cholesky factor of the kernel");
  return term__(normal_kernel__(R, L), y, L, w) + term__(0.5 * cols(y) * sum(log(w)), w)
         + term__(normal_constant__(size(y)));
}

// A normal with the covariance L L', or a Student t if nu is finite.
vector elliptical_draw__(real nu, V mu, matrix L) {
  int K = rows(L);
  require_square__(L, "The matrix parameter");
  require_same_size__(size(mu), "the size of the location", K, "the rows of the matrix parameter");
  check_each_finite__(mu, "Location parameter");
  vector[K] z;
  for (k in 1:K) z[k] = normal__();
  real scale = nu < positive_infinity() ? sqrt(nu / chi_square_rng(nu)) : 1.0;
  return to_vector(mu) + scale * (L * z);
}

vector multi_normal_cholesky_rng(vectors mu, matrix L) {
  check_factor_parameter__(L, "Cholesky factor of the covariance matrix");
  return elliptical_draw__(positive_infinity(), mu, L);
}

vector multi_student_t_cholesky_rng(real nu, vectors mu, matrix L) {
  check_positive__(nu, "Degrees of freedom parameter");
  check_factor_parameter__(L, "Scale parameter");
  return elliptical_draw__(nu, mu, L);
}

vector multi_normal_rng(vectors mu, matrix Sigma) {
  return multi_normal_cholesky_rng(mu, cholesky__(Sigma, "Covariance matrix"));
}

vector multi_student_t_rng(real nu, vectors mu, matrix Sigma) {
  return multi_student_t_cholesky_rng(nu, mu, cholesky__(Sigma, "Scale parameter"));
}

// An array of locations shares one factorisation.

array[] vector multi_normal_rng(array[] vector mu, matrix Sigma) {
  return multi_normal_cholesky_rng(mu, cholesky__(Sigma, "Covariance matrix"));
}

array[] vector multi_normal_rng(array[] row_vector mu, matrix Sigma) {
  return multi_normal_cholesky_rng(mu, cholesky__(Sigma, "Covariance matrix"));
}

array[] vector multi_student_t_rng(real nu, array[] vector mu, matrix Sigma) {
  return multi_student_t_cholesky_rng(nu, mu, cholesky__(Sigma, "Scale parameter"));
}

array[] vector multi_student_t_rng(real nu, array[] row_vector mu, matrix Sigma) {
  return multi_student_t_cholesky_rng(nu, mu, cholesky__(Sigma, "Scale parameter"));
}
