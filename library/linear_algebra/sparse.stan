// Matrices in compressed row storage: the values w, their columns v, and where each row starts in them, u.

void require_sparse__(int m, int n, vector w, array[] int v, array[] int u) {
  check_positive__(m, "The number of rows");
  check_positive__(n, "The number of columns");
  require_same_size__(size(w), "the number of values", size(v), "the number of column indices");
  require_same_size__(size(u), "the number of row starts", m + 1, "the number of rows plus 1");
  require_same_size__(u[m + 1] - 1, "the end of the last row", size(w), "the number of values");
  for (i in 1:m) require__(u[i] <= u[i + 1], "row ", i + 1, " starts before row ", i);
}

vector csr_matrix_times_vector(int m, int n, vector w, array[] int v, array[] int u, vector b) {
  require_sparse__(m, n, w, v, u);
  require_multiplicable__(n, size(b));
  return vector_of__(m, i, sum_of__(u[i + 1] - u[i], k, w[u[i] + k - 1] * b[v[u[i] + k - 1]]));
}

matrix csr_to_dense_matrix(int m, int n, vector w, array[] int v, array[] int u) {
  require_sparse__(m, n, w, v, u);
  matrix[m, n] A = rep_matrix(0, m, n);
  for (i in 1:m) {
    for (k in u[i]:u[i + 1] - 1) A[i, v[k]] = w[k];
  }
  return A;
}

array[] int csr_extract_u(matrix A) {
  array[rows(A) + 1] int u;
  u[1] = 1;
  for (i in 1:rows(A)) u[i + 1] = u[i] + sum_of__(cols(A), j, A[i, j] != 0);
  return u;
}

tuple(vector, array[] int, array[] int) csr_extract(matrix A) {
  array[rows(A) + 1] int u = csr_extract_u(A);
  vector[u[rows(A) + 1] - 1] w;
  array[size(w)] int v;
  int k = 0;
  for (i in 1:rows(A)) {
    for (j in 1:cols(A)) {
      if (A[i, j] != 0) {
        k += 1;
        w[k] = A[i, j];
        v[k] = j;
      }
    }
  }
  return (w, v, u);
}

vector csr_extract_w(matrix A) { return csr_extract(A).1; }
array[] int csr_extract_v(matrix A) { return csr_extract(A).2; }
