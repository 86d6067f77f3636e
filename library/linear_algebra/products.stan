// Products of matrices, and quadratic forms.

// Up to this size, compiled loops beat a call to BLAS or LAPACK. They alone have higher derivatives.
int is_small__(int n) { return higher_order__() || (is_constant__(n <= 12) && n <= 12); }

// A product with a side this short does too little arithmetic on each element for BLAS to gain anything.
int is_thin__(int n) { return is_constant__(n <= 3) && n <= 3; }

// Many rows times a small matrix. As loops, such a product joins the work on its rows, and is never stored.
int is_tall__(int m, int inner, int n) {
  int is_tall = m >= 4096 && n <= 16 && inner <= 64;
  return is_constant__(is_tall) && is_tall;
}

matrix transposed_if__(matrix A, int transposed) { return transposed ? A' : A; }

// op(A) op(B), where op transposes if the constant flag is 1.
matrix product__(matrix A, int transpose_a, matrix B, int transpose_b) {
  int m = dim__(A, 1 + transpose_a);
  int inner = dim__(A, 2 - transpose_a);
  int n = dim__(B, 2 - transpose_b);
  if (is_thin__(m) || is_thin__(inner) || is_thin__(n) || is_small__(m) + is_small__(inner) + is_small__(n) >= 2
      || (!transpose_a && is_tall__(m, inner, n))) {
    return summed_product__(transposed_if__(A, transpose_a), transposed_if__(B, transpose_b));
  }
  return large_product__(A, transpose_a, B, transpose_b);
}

matrix summed_product__(matrix A, matrix B) {
  return matrix_of__(rows(A), cols(B), i, j, sum_of__(cols(A), k, A[i, k] * B[k, j]));
}

matrix large_product__(matrix A, int transpose_a, matrix B, int transpose_b) {
  matrix[dim__(A, 1 + transpose_a), dim__(B, 2 - transpose_b)] C;
  routine__("gemm", 1, C, A, B, transpose_a, transpose_b);
  @adjoint(C) {
    add_adjoint__(A, transpose_a ? product__(B, transpose_b, adjoint__(C), 1)
                                 : product__(adjoint__(C), 0, B, 1 - transpose_b));
    add_adjoint__(B, transpose_b ? product__(adjoint__(C), 1, A, transpose_a)
                                 : product__(A, 1 - transpose_a, adjoint__(C), 0));
  }
  return C;
}

// The routine may round the two triangles differently, and callers check these results for symmetry.
matrix crossprod(matrix A) { return symmetrize_from_lower_tri(product__(A, 1, A, 0)); }
matrix tcrossprod(matrix A) { return symmetrize_from_lower_tri(product__(A, 0, A, 1)); }

matrix multiply_lower_tri_self_transpose(matrix L) { return tcrossprod(lower_triangle__(L)); }

V scale_rows__(V A, T factors) {
  require_same_size__(size(factors), "the size of the vector", rows(A), "the number of rows of the matrix");
  return matrix_of__(rows(A), cols(A), i, j, factors[i] * A[i, j]);
}

V scale_columns__(V A, T factors) {
  require_same_size__(size(factors), "the size of the vector", cols(A), "the number of columns of the matrix");
  return matrix_of__(rows(A), cols(A), i, j, A[i, j] * factors[j]);
}

matrix diag_pre_multiply(vector v, matrix A) { return scale_rows__(A, v); }
matrix diag_pre_multiply(row_vector v, matrix A) { return scale_rows__(A, v); }
matrix diag_post_multiply(matrix A, vector v) { return scale_columns__(A, v); }
matrix diag_post_multiply(matrix A, row_vector v) { return scale_columns__(A, v); }

matrix quad_form_diag(matrix A, vector v) {
  require_square__(A, "The matrix");
  require_same_size__(size(v), "the size of the vector", rows(A), "the number of rows of the matrix");
  return matrix_of__(rows(A), cols(A), i, j, A[i, j] * (v[i] * v[j]));
}

matrix quad_form_diag(matrix A, row_vector v) { return quad_form_diag(A, v'); }

real quad_form(matrix A, vector b) {
  require_square__(A, "A");
  return b' * (A * b);
}

matrix quad_form(matrix A, matrix B) {
  require_square__(A, "A");
  return product__(B, 1, A * B, 0);
}

real quad_form_sym(matrix A, vector b) {
  check_symmetric__(A, "A");
  return quad_form(A, b);
}

matrix quad_form_sym(matrix A, matrix B) {
  check_symmetric__(A, "A");
  return symmetric_part__(quad_form(A, B));
}

real trace_quad_form(matrix A, vector b) { return quad_form(A, b); }

real trace_quad_form(matrix A, matrix B) {
  require_square__(A, "A");
  return sum(B .* (A * B));
}

real trace_gen_quad_form(matrix D, matrix A, matrix B) {
  require_square__(A, "A");
  require_square__(D, "D");
  return sum((B * D') .* (A * B));
}

real trace_dot(matrix A, matrix B) { return sum(A .* B'); }

real trace(matrix A) { return sum(diagonal(A)); }

matrix matrix_power(matrix A, int n) {
  require_square__(A, "The matrix");
  check_nonnegative__(n, "The exponent");
  check_each_finite__(A, "An element of the matrix");
  matrix[rows(A), rows(A)] result = identity_matrix(rows(A));
  matrix[rows(A), rows(A)] power = A;
  int rest = n;
  while (rest > 0) {
    if (rest % 2 == 1) result = result * power;
    rest = rest %/% 2;
    if (rest > 0) power = power * power;
  }
  return result;
}
