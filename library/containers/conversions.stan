// The same elements in another kind of container, and containers joined end to end.

vector to_vector(vector x) { return x; }
vector to_vector(row_vector x) { return x'; }
vector to_vector(array[] real x) { return vector_of__(size(x), i, x[i]); }

vector to_vector(matrix A) {
  int m = max__(rows(A), 1);
  return vector_of__(size(A), k, A[(k - 1) % m + 1, (k - 1) %/% m + 1]);
}

row_vector to_row_vector(vector x) { return x'; }
row_vector to_row_vector(row_vector x) { return x; }
row_vector to_row_vector(matrix A) { return to_vector(A)'; }
row_vector to_row_vector(array[] real x) { return to_vector(x)'; }

matrix to_matrix(matrix A) { return A; }
matrix to_matrix(vector x) { return rep_matrix(x, 1); }
matrix to_matrix(row_vector x) { return rep_matrix(x, 1); }
matrix to_matrix(array[] row_vector x) { return stacked_rows__(x); }
matrix to_matrix(array[,] real x) { return stacked_rows__(x); }

// An empty array gives a matrix without columns, as in Stan.
matrix stacked_rows__(T x) {
  return matrix_of__(dim__(x, 1), dim__(x, 1) == 0 ? 0 : dim__(x, 2), i, j, x[i, j]);
}

matrix to_matrix(vector x, int m, int n, int column_major) {
  require_size__(m);
  require_size__(n);
  require_same_size__(m * n, "rows * columns", size(x), "the number of elements");
  return matrix_of__(m, n, i, j, x[column_major ? (j - 1) * m + i : (i - 1) * n + j]);
}

matrix to_matrix(row_vector x, int m, int n, int column_major) { return to_matrix(x', m, n, column_major); }
matrix to_matrix(matrix A, int m, int n, int column_major) { return to_matrix(to_vector(A), m, n, column_major); }
matrix to_matrix(array[] real x, int m, int n, int column_major) { return to_matrix(to_vector(x), m, n, column_major); }

matrix to_matrix(vector x, int m, int n) { return to_matrix(x, m, n, 1); }
matrix to_matrix(row_vector x, int m, int n) { return to_matrix(x, m, n, 1); }
matrix to_matrix(matrix A, int m, int n) { return to_matrix(A, m, n, 1); }
matrix to_matrix(array[] real x, int m, int n) { return to_matrix(x, m, n, 1); }

array[,] real to_array_2d(matrix A) { return array_of__(rows(A), i, to_array_1d(A[i])); }

array[] real to_array_1d(vector x) { return array_of__(size(x), i, x[i]); }
array[] real to_array_1d(row_vector x) { return to_array_1d(x'); }
array[] real to_array_1d(matrix A) { return to_array_1d(to_vector(A)); }

// Merges the first two dimensions, so the last index runs fastest.
array[] T merged__(array[,] T x) {
  int n = max__(dim__(x, 2), 1);
  return array_of__(dim__(x, 1) * dim__(x, 2), k, x[(k - 1) %/% n + 1, (k - 1) % n + 1]);
}

array[] int to_array_1d(array[] int x) { return x; }
array[] int to_array_1d(array[,] int x) { return to_array_1d(merged__(x)); }
array[] int to_array_1d(array[,,] int x) { return to_array_1d(merged__(x)); }
array[] int to_array_1d(array[,,,] int x) { return to_array_1d(merged__(x)); }
array[] int to_array_1d(array[,,,,] int x) { return to_array_1d(merged__(x)); }
array[] int to_array_1d(array[,,,,,] int x) { return to_array_1d(merged__(x)); }
array[] int to_array_1d(array[,,,,,,] int x) { return to_array_1d(merged__(x)); }
array[] int to_array_1d(array[,,,,,,,] int x) { return to_array_1d(merged__(x)); }
array[] int to_array_1d(array[,,,,,,,,] int x) { return to_array_1d(merged__(x)); }

array[] real to_array_1d(array[] real x) { return x; }
array[] real to_array_1d(array[,] real x) { return to_array_1d(merged__(x)); }
array[] real to_array_1d(array[,,] real x) { return to_array_1d(merged__(x)); }
array[] real to_array_1d(array[,,,] real x) { return to_array_1d(merged__(x)); }
array[] real to_array_1d(array[,,,,] real x) { return to_array_1d(merged__(x)); }
array[] real to_array_1d(array[,,,,,] real x) { return to_array_1d(merged__(x)); }
array[] real to_array_1d(array[,,,,,,] real x) { return to_array_1d(merged__(x)); }
array[] real to_array_1d(array[,,,,,,,] real x) { return to_array_1d(merged__(x)); }
array[] real to_array_1d(array[,,,,,,,,] real x) { return to_array_1d(merged__(x)); }

array[] T append_array(array[] T a, array[] T b) {
  if (size(a) > 0 && size(b) > 0) require_same_dimensions_from__(a, b, 2);
  if (is_constant__(size(a)) && size(a) == 0) return b;
  if (is_constant__(size(b)) && size(b) == 0) return a;
  return array_of__(size(a) + size(b), i, i <= size(a) ? a[i] : b[i - size(a)]);
}

void require_same_dimensions_from__(T a, T b, int d) {
  if (d <= rank__(a)) {
    require_same_size__(dim__(a, d), "a size of the first array's elements", dim__(b, d), "that of the second's");
    require_same_dimensions_from__(a, b, d + 1);
  }
}

vector append_row(vector a, vector b) {
  vector[size(a) + size(b)] joined;
  joined[1:size(a)] = a;
  joined[size(a) + 1:] = b;
  return joined;
}

vector append_row(real a, vector b) { return append_row(rep_vector(a, 1), b); }
vector append_row(vector a, real b) { return append_row(a, rep_vector(b, 1)); }

matrix append_row(matrix A, matrix B) {
  require_same_size__(cols(A), "the columns of the first argument", cols(B), "those of the second");
  matrix[rows(A) + rows(B), cols(A)] joined;
  joined[1:rows(A), :] = A;
  joined[rows(A) + 1:, :] = B;
  return joined;
}

matrix append_row(matrix A, row_vector b) { return append_row(A, to_matrix(b)); }
matrix append_row(row_vector a, matrix B) { return append_row(to_matrix(a), B); }
matrix append_row(row_vector a, row_vector b) { return append_row(to_matrix(a), to_matrix(b)); }

row_vector append_col(row_vector a, row_vector b) { return append_row(a', b')'; }
row_vector append_col(real a, row_vector b) { return append_row(a, b')'; }
row_vector append_col(row_vector a, real b) { return append_row(a', b)'; }

matrix append_col(matrix A, matrix B) {
  require_same_size__(rows(A), "the rows of the first argument", rows(B), "those of the second");
  matrix[rows(A), cols(A) + cols(B)] joined;
  joined[:, 1:cols(A)] = A;
  joined[:, cols(A) + 1:] = B;
  return joined;
}

matrix append_col(matrix A, vector b) { return append_col(A, to_matrix(b)); }
matrix append_col(vector a, matrix B) { return append_col(to_matrix(a), B); }
matrix append_col(vector a, vector b) { return append_col(to_matrix(a), to_matrix(b)); }
