// Eigenvalue and Schur decompositions.
//
// A routine gives the values. Most results then gain their first-order change under variation__(A), which is zero but
// has A's derivative. The compiler transposes that perturbation formula into the adjoint.

@elementwise real variation__(real x) { return with_gradient__(0.0, x, 1.0); }
@elementwise complex variation__(complex z) { return complex__(variation__(get_real(z)), variation__(get_imag(z))); }

matrix conjugate_transpose__(matrix A) { return A'; }
complex_matrix conjugate_transpose__(complex_matrix A) { return conj(A'); }

// The factor of magnitude 1 that makes a number real and positive.
real unit_phase__(real x) { return select__(x < 0, -1.0, 1.0); }
complex unit_phase__(complex z) { return conj(z) / abs(z); }

// A unit vector's sign, or phase, is arbitrary, and LAPACK's choice depends on the processor. This multiplies each
// column of X by what makes the first element that is not negligible positive in the same column of `basis`.
V rephased__(V X, V basis) {
  auto result = X;
  for (j in 1:cols(X)) {
    int first = 1;
    while (first < rows(basis) && abs(value__(basis[first, j])) < 1e-8) first += 1;
    result[:, j] = unit_phase__(basis[first, j]) * X[:, j];
  }
  return result;
}

// Element (i, j) divided by values[j] - values[i]. Vectors of equal values have no derivative, and get none.
V divided_by_gaps__(V P, T values) {
  return matrix_of__(rows(P), cols(P), i, j, values[i] == values[j] ? 0 * P[i, j] : P[i, j] / (values[j] - values[i]));
}

// Symmetric and Hermitian matrices

// The routine's results: the vectors, unless `with_vectors` is 0, and the values.
tuple(matrix, vector) symmetric_eigen__(matrix A, int with_vectors) {
  check_symmetric__(A, "The matrix");
  matrix[rows(A), with_vectors * rows(A)] X;
  vector[rows(A)] values;
  routine__("hermitian_eigen", 2, X, values, value__(A));
  return (X, values);
}

// The real case is common enough to deserve adjoints that cost nothing forwards.

vector symmetric_eigenvalues__(matrix A, matrix X, vector raw) {
  vector[rows(A)] values = raw;
  @adjoint(values) {
    add_adjoint__(A, product__(diag_post_multiply(X, adjoint__(values)), 0, X, 1));
  }
  return values;
}

matrix symmetric_eigenvectors__(matrix A, matrix raw, vector values) {
  matrix[rows(A), rows(A)] X = rephased__(raw, raw);
  @adjoint(X) {
    add_adjoint__(A, product__(X * divided_by_gaps__(product__(X, 1, adjoint__(X), 0), values), 0, X, 1));
  }
  return X;
}

vector eigenvalues_sym(matrix A) {
  auto raw = symmetric_eigen__(A, is_parameter__(A));
  return symmetric_eigenvalues__(A, raw.1, raw.2);
}

matrix eigenvectors_sym(matrix A) {
  auto raw = symmetric_eigen__(A, 1);
  return symmetric_eigenvectors__(A, raw.1, raw.2);
}

tuple(matrix, vector) eigendecompose_sym(matrix A) {
  auto raw = symmetric_eigen__(A, 1);
  return (symmetric_eigenvectors__(A, raw.1, raw.2), symmetric_eigenvalues__(A, raw.1, raw.2));
}

// Stan asks for a symmetric matrix, and decomposes the Hermitian one that has its lower triangle. Both pass here.
tuple(complex_matrix, complex_vector) eigendecompose_sym(complex_matrix A) {
  check_symmetric__(get_real(A), "The real part of the matrix");
  check_symmetric__(abs(get_imag(A)), "The magnitude of the imaginary part of the matrix");
  int n = rows(A);
  matrix[n, n] lower_imaginary = lower_triangle__(get_imag(A));
  auto H = complex__(symmetrize_from_lower_tri(get_real(A)), lower_imaginary - lower_imaginary');
  complex_matrix[n, n] X;
  vector[n] values;
  routine__("hermitian_eigen", 2, X, values, value__(H));
  if (!is_parameter__(A)) return (rephased__(X, X), to_complex(values, 0));
  complex_matrix[n, n] P = conjugate_transpose__(X) * (variation__(H) * X);
  complex_matrix[n, n] moved = X + X * divided_by_gaps__(P, values);
  return (rephased__(moved, moved), to_complex(values + get_real(diagonal(P)), 0));
}

complex_matrix eigenvectors_sym(complex_matrix A) { return eigendecompose_sym(A).1; }
complex_vector eigenvalues_sym(complex_matrix A) { return eigendecompose_sym(A).2; }

// General matrices

tuple(complex_matrix, complex_vector) general_eigen__(V A) {
  require_square__(A, "The matrix");
  int n = rows(A);
  complex_matrix[n, n] X;
  complex_vector[n] values;
  routine__("eigen", 2, X, values, value__(A));
  if (!is_parameter__(A)) return (rephased__(X, X), values);
  complex_matrix[n, n] P = solve_by_elimination__(X, variation__(A) * X);
  complex_matrix[n, n] moved = X + X * divided_by_gaps__(P, values);
  complex_matrix[n, n] unit = scale_columns__(moved, inv_sqrt(get_real(columns_dot_self(moved))));
  return (rephased__(unit, unit), values + diagonal(P));
}

tuple(complex_matrix, complex_vector) eigendecompose(matrix A) { return general_eigen__(A); }
tuple(complex_matrix, complex_vector) eigendecompose(complex_matrix A) { return general_eigen__(A); }
complex_matrix eigenvectors(matrix A) { return eigendecompose(A).1; }
complex_matrix eigenvectors(complex_matrix A) { return eigendecompose(A).1; }
complex_vector eigenvalues(matrix A) { return eigendecompose(A).2; }
complex_vector eigenvalues(complex_matrix A) { return eigendecompose(A).2; }

// The skew-Hermitian W for which P + S W - W S is upper triangular, like S.
complex_matrix schur_rotation__(complex_matrix S, complex_matrix P) {
  int n = rows(S);
  complex_matrix[n, n] W = rep_matrix(0, n, n);
  for (j in 1:n) {
    for (step in 1:n - j) {
      int i = n + 1 - step;
      complex rest = P[i, j] + S[i, i + 1:n] * W[i + 1:n, j] - W[i, 1:j - 1] * S[1:j - 1, j];
      if (S[i, i] != S[j, j]) W[i, j] = rest / (S[j, j] - S[i, i]);
    }
  }
  return W - conjugate_transpose__(W);
}

tuple(complex_matrix, complex_matrix) rephased_schur__(complex_matrix U, complex_matrix S) {
  return (rephased__(U, U), conjugate_transpose__(rephased__(conjugate_transpose__(rephased__(S, U)), U)));
}

tuple(complex_matrix, complex_matrix) complex_schur_decompose(complex_matrix A) {
  require_square__(A, "The matrix");
  int n = rows(A);
  complex_matrix[n, n] U;
  complex_matrix[n, n] S;
  routine__("schur", 2, U, S, value__(A));
  if (!is_parameter__(A)) return rephased_schur__(U, S);
  complex_matrix[n, n] P = conjugate_transpose__(U) * (variation__(A) * U);
  complex_matrix[n, n] W = schur_rotation__(S, P);
  return rephased_schur__(U + U * W, S + P + S * W - W * S);
}

complex_matrix complex_schur_decompose_u(complex_matrix A) { return complex_schur_decompose(A).1; }
complex_matrix complex_schur_decompose_t(complex_matrix A) { return complex_schur_decompose(A).2; }
