// Parts of containers. Indexing checks the bounds.

T run__(T x, int first, int n) {
  require_size__(n);
  return x[first:first + n - 1];
}

vector segment(vector x, int first, int n) { return run__(x, first, n); }
row_vector segment(row_vector x, int first, int n) { return run__(x, first, n); }
complex_vector segment(complex_vector x, int first, int n) { return run__(x, first, n); }
complex_row_vector segment(complex_row_vector x, int first, int n) { return run__(x, first, n); }
array[] T segment(array[] T x, int first, int n) { return run__(x, first, n); }

vector head(vector x, int n) { return run__(x, 1, n); }
row_vector head(row_vector x, int n) { return run__(x, 1, n); }
complex_vector head(complex_vector x, int n) { return run__(x, 1, n); }
complex_row_vector head(complex_row_vector x, int n) { return run__(x, 1, n); }
array[] T head(array[] T x, int n) { return run__(x, 1, n); }

T last_run__(T x, int n) { return run__(x, size(x) - n + 1, n); }

vector tail(vector x, int n) { return last_run__(x, n); }
row_vector tail(row_vector x, int n) { return last_run__(x, n); }
complex_vector tail(complex_vector x, int n) { return last_run__(x, n); }
complex_row_vector tail(complex_row_vector x, int n) { return last_run__(x, n); }
array[] T tail(array[] T x, int n) { return last_run__(x, n); }

vector reverse(vector x) { return vector_of__(size(x), i, x[size(x) + 1 - i]); }
row_vector reverse(row_vector x) { return reverse(x')'; }
array[] T reverse(array[] T x) { return array_of__(size(x), i, x[size(x) + 1 - i]); }

vector col(matrix A, int j) { return A[:, j]; }
row_vector row(matrix A, int i) { return A[i]; }

vector sub_col(matrix A, int i, int j, int n) { return run__(A[:, j], i, n); }
row_vector sub_row(matrix A, int i, int j, int n) { return run__(A[i], j, n); }

matrix block(matrix A, int i, int j, int m, int n) {
  require_size__(m);
  require_size__(n);
  return A[i:i + m - 1, j:j + n - 1];
}

vector diagonal(matrix A) { return vector_of__(min__(rows(A), cols(A)), i, A[i, i]); }

matrix diag_matrix(vector x) { return matrix_of__(size(x), size(x), i, j, select__(i == j, x[i], 0.0)); }

matrix add_diag(matrix A, real x) {
  return matrix_of__(rows(A), cols(A), i, j, A[i, j] + select__(i == j, x, 0.0));
}

matrix add_diag(matrix A, vector x) {
  require_same_size__(size(x), "the size of the vector", min__(rows(A), cols(A)), "the length of the diagonal");
  matrix[rows(A), cols(A)] B = A;
  for (i in 1:size(x)) B[i, i] += x[i];
  return B;
}

matrix add_diag(matrix A, row_vector x) { return add_diag(A, x'); }

matrix lower_triangle__(matrix A) { return matrix_of__(rows(A), cols(A), i, j, select__(i >= j, A[i, j], 0.0)); }

matrix symmetrize_from_lower_tri(matrix A) {
  require_square__(A, "The matrix");
  return matrix_of__(rows(A), rows(A), i, j, select__(i >= j, A[i, j], A[j, i]));
}

matrix symmetric_part__(matrix A) { return 0.5 * (A + A'); }
