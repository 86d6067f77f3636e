// Singular value decompositions A = U diag(s) W', differentiated in the manner of eigen.stan.

vector moved_singular_values__(V A, V U, vector s, V W) {
  if (!is_parameter__(A)) return s;
  return s + get_real(rows_dot_product(conjugate_transpose__(U), (variation__(A) * W)'));
}

// The change of U when A changes by E. A complex pair of vectors shares its change of phase equally.
V left_singular_change__(V E, V U, vector s, V W) {
  auto image = E * W;
  auto P = conjugate_transpose__(U) * image;
  auto scaled = scale_columns__(P, s);
  auto rotation = divided_by_gaps__(scaled + conjugate_transpose__(scaled), square(s));
  auto twist = diag_matrix(0.25 * diagonal(P - conjugate_transpose__(P)));
  return U * rotation + scale_columns__(image + U * (twist - P), vector_of__(size(s), i, s[i] > 0 ? 1 / s[i] : 0.0));
}

V moved_left_vectors__(V A, V U, vector s, V W) {
  return is_parameter__(A) ? U + left_singular_change__(variation__(A), U, s, W) : U;
}

V moved_right_vectors__(V A, V U, vector s, V W) { return moved_left_vectors__(conjugate_transpose__(A), W, s, U); }

tuple(matrix, vector, matrix) raw_svd__(matrix A) {
  int k = min__(rows(A), cols(A));
  matrix[rows(A), k] U;
  vector[k] s;
  matrix[k, cols(A)] transposed;
  routine__("svd", 3, U, s, transposed, value__(A));
  return (U, s, transposed');
}

tuple(complex_matrix, vector, complex_matrix) raw_svd__(complex_matrix A) {
  int k = min__(rows(A), cols(A));
  complex_matrix[rows(A), k] U;
  vector[k] s;
  complex_matrix[k, cols(A)] transposed;
  routine__("svd", 3, U, s, transposed, value__(A));
  return (U, s, conjugate_transpose__(transposed));
}

// A matrix without elements has factors of size 0 by 0.
V without_empty_side__(V A) { return size(A) == 0 ? A[1:0, 1:0] : A; }

vector singular_values__(V A) {
  auto raw = raw_svd__(A);
  return moved_singular_values__(A, raw.1, raw.2, raw.3);
}

vector singular_values(matrix A) { return singular_values__(A); }
vector singular_values(complex_matrix A) { return singular_values__(A); }

tuple(matrix, vector, matrix) svd(matrix A) {
  auto B = without_empty_side__(A);
  auto raw = raw_svd__(B);
  auto W = moved_right_vectors__(B, raw.1, raw.2, raw.3);
  return (rephased__(moved_left_vectors__(B, raw.1, raw.2, raw.3), W), moved_singular_values__(B, raw.1, raw.2, raw.3),
          rephased__(W, W));
}

tuple(complex_matrix, vector, complex_matrix) svd(complex_matrix A) {
  auto B = without_empty_side__(A);
  auto raw = raw_svd__(B);
  auto W = moved_right_vectors__(B, raw.1, raw.2, raw.3);
  return (rephased__(moved_left_vectors__(B, raw.1, raw.2, raw.3), W), moved_singular_values__(B, raw.1, raw.2, raw.3),
          rephased__(W, W));
}

matrix svd_U(matrix A) { return svd(A).1; }
complex_matrix svd_U(complex_matrix A) { return svd(A).1; }
matrix svd_V(matrix A) { return svd(A).3; }
complex_matrix svd_V(complex_matrix A) { return svd(A).3; }

// The Moore-Penrose inverse, at any rank. The derivative is Golub and Pereyra's (1973), for a rank that stays the same.
matrix generalized_inverse(matrix A) {
  if (size(A) == 0) return rep_matrix(0, 0, 0);
  auto raw = raw_svd__(A);
  real negligible = raw.2[1] * max__(rows(A), cols(A)) * machine_precision();
  vector[size(raw.2)] reciprocals = vector_of__(size(raw.2), i, raw.2[i] <= negligible ? 0.0 : 1 / raw.2[i]);
  matrix[cols(A), rows(A)] G = product__(diag_post_multiply(raw.3, reciprocals), 0, raw.1, 1);
  if (!is_parameter__(A)) return G;
  auto E = variation__(A);
  auto left = G * G' * E';
  auto right = E' * G' * G;
  return G - G * E * G + left - left * value__(A) * G + right - G * value__(A) * right;
}
