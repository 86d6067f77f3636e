// QR decompositions, with a nonnegative diagonal in R.

// Q has `width` columns. Every Householder reflection is differentiated, because the columns of a full Q beyond the
// span of A are defined by nothing else.
tuple(matrix, matrix) differentiable_qr__(matrix A, int width) {
  int m = rows(A);
  int reflections = max__(min__(m - 1, cols(A)), 0);
  matrix[m, cols(A)] R = A;
  matrix[m, reflections] normals = rep_matrix(0, m, reflections);
  for (j in 1:reflections) {
    real length = norm2(R[j:m, j]);
    if (length != 0) {
      real first = R[j, j];
      real image = first < 0 ? length : -length;
      real scale = inv_sqrt(image * (image - first));
      normals[j, j] = scale * (first - image);
      normals[j + 1:m, j] = scale * R[j + 1:m, j];
    }
    R = reflected__(R, normals[:, j]);
  }
  matrix[m, width] Q = matrix_of__(m, width, i, j, i == j);
  for (step in 1:reflections) Q = reflected__(Q, normals[:, reflections + 1 - step]);
  return (Q, lower_triangle__(R[1:width, :]')');
}

// The normal has the squared length 2.
matrix reflected__(matrix X, vector normal) { return X - normal * (normal' * X); }

tuple(matrix, matrix) constant_qr__(matrix A, int width) {
  matrix[rows(A), width] Q;
  matrix[width, cols(A)] R;
  routine__("qr", 2, Q, R, A);
  return (Q, R);
}

tuple(matrix, matrix) qr__(matrix A, int width) {
  if (size(A) == 0) return (rep_matrix(0, 0, 0), rep_matrix(0, 0, 0));
  auto factors = is_parameter__(A) ? differentiable_qr__(A, width) : constant_qr__(A, width);
  vector[width] signs = ones_vector(width);
  for (i in 1:min__(width, cols(A))) signs[i] = unit_phase__(factors.2[i, i]);
  return (diag_post_multiply(factors.1, signs), diag_pre_multiply(signs, factors.2));
}

tuple(matrix, matrix) qr(matrix A) { return qr__(A, rows(A)); }
matrix qr_Q(matrix A) { return qr(A).1; }

tuple(matrix, matrix) qr_thin(matrix A) { return qr__(A, min__(rows(A), cols(A))); }
matrix qr_thin_Q(matrix A) { return qr_thin(A).1; }
matrix qr_thin_R(matrix A) { return qr_thin(A).2; }

// This avoids the square Q of a tall matrix.
matrix qr_R(matrix A) {
  auto R = qr_thin_R(A);
  return size(A) == 0 ? R : append_row(R, rep_matrix(0, rows(A) - rows(R), cols(R)));
}
