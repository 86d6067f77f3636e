// The matrix exponential, by Higham (2005), "The scaling and squaring method for the matrix exponential revisited".

// The Pade approximant of degree 13, which is exact in float64 up to a 1-norm of 5.37.
matrix pade_exp__(matrix A) {
  int n = rows(A);
  matrix[n, n] A2 = A * A;
  matrix[n, n] A4 = A2 * A2;
  matrix[n, n] A6 = A4 * A2;
  matrix[n, n] odd = A * add_diag(A6 * (A6 + 16380.0 * A4 + 40840800.0 * A2) + 33522128640.0 * A6
                                  + 10559470521600.0 * A4 + 1187353796428800.0 * A2, 32382376266240000.0);
  matrix[n, n] even = add_diag(A6 * (182.0 * A6 + 960960.0 * A4 + 1323241920.0 * A2) + 670442572800.0 * A6
                               + 129060195264000.0 * A4 + 7771770303897600.0 * A2, 64764752532480000.0);
  return (even - odd) \ (even + odd);
}

matrix matrix_exp(matrix A) {
  require_square__(A, "The matrix");
  int n = rows(A);
  if (n <= 1) return exp(A);
  real column_norm = max(ones_row_vector(n) * abs(value__(A)));
  int needs_scaling = column_norm > 5.37 && column_norm < positive_infinity();
  int squarings = needs_scaling ? to_int__(ceil(log2(column_norm / 5.37))) : 0;
  matrix[n, n] result = pade_exp__(A * exp2(-squarings));
  for (i in 1:squarings) result = result * result;
  return result;
}

matrix matrix_exp_multiply(matrix A, matrix B) { return matrix_exp(A) * B; }
matrix scale_matrix_exp_multiply(real t, matrix A, matrix B) { return matrix_exp(t * A) * B; }
