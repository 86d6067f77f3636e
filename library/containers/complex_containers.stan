// Complex vectors and matrices. A function that only moves or adds elements is the real one, applied to each part.

complex_row_vector transpose(complex_vector z) { return complex__(transpose(get_real(z)), transpose(get_imag(z))); }
complex_vector transpose(complex_row_vector z) { return complex__(transpose(get_real(z)), transpose(get_imag(z))); }
complex_matrix transpose(complex_matrix z) { return complex__(transpose(get_real(z)), transpose(get_imag(z))); }
complex_vector reverse(complex_vector z) { return complex__(reverse(get_real(z)), reverse(get_imag(z))); }
complex_row_vector reverse(complex_row_vector z) { return complex__(reverse(get_real(z)), reverse(get_imag(z))); }

complex_vector rep_vector(complex z, int n) {
  return complex__(rep_vector(get_real(z), n), rep_vector(get_imag(z), n));
}
complex_row_vector rep_row_vector(complex z, int n) {
  return complex__(rep_row_vector(get_real(z), n), rep_row_vector(get_imag(z), n));
}
complex_matrix rep_matrix(complex z, int m, int n) {
  return complex__(rep_matrix(get_real(z), m, n), rep_matrix(get_imag(z), m, n));
}
complex_matrix rep_matrix(complex_vector z, int n) {
  return complex__(rep_matrix(get_real(z), n), rep_matrix(get_imag(z), n));
}
complex_matrix rep_matrix(complex_row_vector z, int m) {
  return complex__(rep_matrix(get_real(z), m), rep_matrix(get_imag(z), m));
}

complex_vector col(complex_matrix z, int j) { return complex__(col(get_real(z), j), col(get_imag(z), j)); }
complex_row_vector row(complex_matrix z, int i) { return complex__(row(get_real(z), i), row(get_imag(z), i)); }
complex_vector sub_col(complex_matrix z, int i, int j, int n) {
  return complex__(sub_col(get_real(z), i, j, n), sub_col(get_imag(z), i, j, n));
}
complex_row_vector sub_row(complex_matrix z, int i, int j, int n) {
  return complex__(sub_row(get_real(z), i, j, n), sub_row(get_imag(z), i, j, n));
}
complex_matrix block(complex_matrix z, int i, int j, int m, int n) {
  return complex__(block(get_real(z), i, j, m, n), block(get_imag(z), i, j, m, n));
}

complex_vector diagonal(complex_matrix z) { return complex__(diagonal(get_real(z)), diagonal(get_imag(z))); }
complex_matrix diag_matrix(complex_vector z) { return complex__(diag_matrix(get_real(z)), diag_matrix(get_imag(z))); }
complex_matrix add_diag(complex_matrix z, complex w) {
  return complex__(add_diag(get_real(z), get_real(w)), add_diag(get_imag(z), get_imag(w)));
}
complex_matrix add_diag(complex_matrix z, complex_vector w) {
  return complex__(add_diag(get_real(z), get_real(w)), add_diag(get_imag(z), get_imag(w)));
}
complex_matrix add_diag(complex_matrix z, complex_row_vector w) {
  return complex__(add_diag(get_real(z), get_real(w)), add_diag(get_imag(z), get_imag(w)));
}
complex_matrix symmetrize_from_lower_tri(complex_matrix z) {
  return complex__(symmetrize_from_lower_tri(get_real(z)), symmetrize_from_lower_tri(get_imag(z)));
}

complex_vector to_vector(complex_vector z) { return complex__(to_vector(get_real(z)), to_vector(get_imag(z))); }
complex_vector to_vector(complex_row_vector z) { return complex__(to_vector(get_real(z)), to_vector(get_imag(z))); }
complex_vector to_vector(complex_matrix z) { return complex__(to_vector(get_real(z)), to_vector(get_imag(z))); }
complex_vector to_vector(array[] complex z) { return complex__(to_vector(get_real(z)), to_vector(get_imag(z))); }
complex_row_vector to_row_vector(complex_vector z) { return to_vector(z)'; }
complex_row_vector to_row_vector(complex_row_vector z) { return to_vector(z)'; }
complex_row_vector to_row_vector(complex_matrix z) { return to_vector(z)'; }
complex_row_vector to_row_vector(array[] complex z) { return to_vector(z)'; }
array[] complex to_array_1d(complex_vector z) { return complex__(to_array_1d(get_real(z)), to_array_1d(get_imag(z))); }
array[] complex to_array_1d(complex_row_vector z) {
  return complex__(to_array_1d(get_real(z)), to_array_1d(get_imag(z)));
}
array[] complex to_array_1d(complex_matrix z) { return complex__(to_array_1d(get_real(z)), to_array_1d(get_imag(z))); }
array[,] complex to_array_2d(complex_matrix z) { return complex__(to_array_2d(get_real(z)), to_array_2d(get_imag(z))); }

complex_matrix to_matrix(complex_vector z) { return complex__(to_matrix(get_real(z)), to_matrix(get_imag(z))); }
complex_matrix to_matrix(complex_row_vector z) { return complex__(to_matrix(get_real(z)), to_matrix(get_imag(z))); }
complex_matrix to_matrix(complex_matrix z) { return complex__(to_matrix(get_real(z)), to_matrix(get_imag(z))); }
complex_matrix to_matrix(array[] complex_row_vector z) {
  return complex__(to_matrix(get_real(z)), to_matrix(get_imag(z)));
}
complex_matrix to_matrix(array[,] complex z) { return complex__(to_matrix(get_real(z)), to_matrix(get_imag(z))); }
complex_matrix to_matrix(complex_vector z, int m, int n) { return to_matrix(z, m, n, 1); }
complex_matrix to_matrix(complex_row_vector z, int m, int n) { return to_matrix(z, m, n, 1); }
complex_matrix to_matrix(complex_matrix z, int m, int n) { return to_matrix(z, m, n, 1); }
complex_matrix to_matrix(array[] complex z, int m, int n) { return to_matrix(z, m, n, 1); }
complex_matrix to_matrix(complex_vector z, int m, int n, int column_major) {
  return complex__(to_matrix(get_real(z), m, n, column_major), to_matrix(get_imag(z), m, n, column_major));
}
complex_matrix to_matrix(complex_row_vector z, int m, int n, int column_major) {
  return complex__(to_matrix(get_real(z), m, n, column_major), to_matrix(get_imag(z), m, n, column_major));
}
complex_matrix to_matrix(complex_matrix z, int m, int n, int column_major) {
  return complex__(to_matrix(get_real(z), m, n, column_major), to_matrix(get_imag(z), m, n, column_major));
}
complex_matrix to_matrix(array[] complex z, int m, int n, int column_major) {
  return complex__(to_matrix(get_real(z), m, n, column_major), to_matrix(get_imag(z), m, n, column_major));
}

complex_vector append_row(complex z, complex_vector w) {
  return complex__(append_row(get_real(z), get_real(w)), append_row(get_imag(z), get_imag(w)));
}
complex_vector append_row(complex_vector z, complex w) {
  return complex__(append_row(get_real(z), get_real(w)), append_row(get_imag(z), get_imag(w)));
}
complex_vector append_row(complex_vector z, complex_vector w) {
  return complex__(append_row(get_real(z), get_real(w)), append_row(get_imag(z), get_imag(w)));
}
complex_matrix append_row(complex_row_vector z, complex_row_vector w) {
  return complex__(append_row(get_real(z), get_real(w)), append_row(get_imag(z), get_imag(w)));
}
complex_matrix append_row(complex_row_vector z, complex_matrix w) {
  return complex__(append_row(get_real(z), get_real(w)), append_row(get_imag(z), get_imag(w)));
}
complex_matrix append_row(complex_matrix z, complex_row_vector w) {
  return complex__(append_row(get_real(z), get_real(w)), append_row(get_imag(z), get_imag(w)));
}
complex_matrix append_row(complex_matrix z, complex_matrix w) {
  return complex__(append_row(get_real(z), get_real(w)), append_row(get_imag(z), get_imag(w)));
}
complex_row_vector append_col(complex z, complex_row_vector w) { return append_row(z, w')'; }
complex_row_vector append_col(complex_row_vector z, complex w) { return append_row(z', w)'; }
complex_row_vector append_col(complex_row_vector z, complex_row_vector w) { return append_row(z', w')'; }
complex_matrix append_col(complex_vector z, complex_vector w) { return append_row(z', w')'; }
complex_matrix append_col(complex_vector z, complex_matrix w) { return append_row(z', w')'; }
complex_matrix append_col(complex_matrix z, complex_vector w) { return append_row(z', w')'; }
complex_matrix append_col(complex_matrix z, complex_matrix w) { return append_row(z', w')'; }

complex sum(complex_vector z) { return complex__(sum(get_real(z)), sum(get_imag(z))); }
complex sum(complex_row_vector z) { return complex__(sum(get_real(z)), sum(get_imag(z))); }
complex sum(complex_matrix z) { return complex__(sum(get_real(z)), sum(get_imag(z))); }
complex sum(array[] complex z) { return complex__(sum(get_real(z)), sum(get_imag(z))); }
complex trace(complex_matrix z) { return complex__(trace(get_real(z)), trace(get_imag(z))); }
complex_vector cumulative_sum(complex_vector z) { return running_sums__(z); }
complex_row_vector cumulative_sum(complex_row_vector z) { return running_sums__(z); }
array[] complex cumulative_sum(array[] complex z) { return running_sums__(z); }
complex prod(array[] complex z) { return product_of_elements__(z, to_complex(1)); }
complex prod(complex_vector z) { return prod(to_array_1d(z)); }
complex prod(complex_row_vector z) { return prod(to_array_1d(z)); }
complex prod(complex_matrix z) { return prod(to_array_1d(z)); }

complex_vector multiply(complex z, complex_vector w) { return z .* w; }
complex_vector multiply(complex_vector z, complex w) { return z .* w; }
complex_vector divide(complex z, complex_vector w) { return z ./ w; }
complex_vector divide(complex_vector z, complex w) { return z ./ w; }
complex_row_vector multiply(complex z, complex_row_vector w) { return z .* w; }
complex_row_vector multiply(complex_row_vector z, complex w) { return z .* w; }
complex_row_vector divide(complex z, complex_row_vector w) { return z ./ w; }
complex_row_vector divide(complex_row_vector z, complex w) { return z ./ w; }
complex_matrix multiply(complex z, complex_matrix w) { return z .* w; }
complex_matrix multiply(complex_matrix z, complex w) { return z .* w; }
complex_matrix divide(complex z, complex_matrix w) { return z ./ w; }
complex_matrix divide(complex_matrix z, complex w) { return z ./ w; }

complex_matrix multiply(complex_matrix z, complex_matrix w) {
  return complex__(get_real(z) * get_real(w) - get_imag(z) * get_imag(w),
                   get_real(z) * get_imag(w) + get_imag(z) * get_real(w));
}

complex_vector multiply(complex_matrix z, complex_vector w) { return (z * to_matrix(w))[:, 1]; }
complex_row_vector multiply(complex_row_vector z, complex_matrix w) { return (to_matrix(z) * w)[1]; }
complex_matrix multiply(complex_vector z, complex_row_vector w) { return to_matrix(z) * to_matrix(w); }
complex multiply(complex_row_vector z, complex_vector w) { return (to_matrix(z) * w)[1]; }

complex_matrix diag_pre_multiply(complex_vector z, complex_matrix w) { return scale_rows__(w, z); }
complex_matrix diag_pre_multiply(complex_row_vector z, complex_matrix w) { return scale_rows__(w, z); }
complex_matrix diag_post_multiply(complex_matrix z, complex_vector w) { return scale_columns__(z, w); }
complex_matrix diag_post_multiply(complex_matrix z, complex_row_vector w) { return scale_columns__(z, w); }

// As in Stan, dot_product and the dot_self functions conjugate their first factor, and the others do not.

complex dot_product(complex_vector z, complex_vector w) { return conj(z)' * w; }
complex dot_product(complex_vector z, complex_row_vector w) { return dot_product(to_vector(z), to_vector(w)); }
complex dot_product(complex_row_vector z, complex_vector w) { return dot_product(to_vector(z), to_vector(w)); }
complex dot_product(complex_row_vector z, complex_row_vector w) { return dot_product(to_vector(z), to_vector(w)); }
complex dot_product(array[] complex z, array[] complex w) { return dot_product(to_vector(z), to_vector(w)); }
complex dot_self(complex_vector z) { return dot_self(get_real(z)) + dot_self(get_imag(z)); }
complex dot_self(complex_row_vector z) { return dot_self(get_real(z)) + dot_self(get_imag(z)); }
complex_vector rows_dot_self(complex_vector z) { return rows_dot_self(get_real(z)) + rows_dot_self(get_imag(z)); }
complex_vector rows_dot_self(complex_row_vector z) { return rows_dot_self(get_real(z)) + rows_dot_self(get_imag(z)); }
complex_vector rows_dot_self(complex_matrix z) { return rows_dot_self(get_real(z)) + rows_dot_self(get_imag(z)); }
complex_row_vector columns_dot_self(complex_vector z) { return rows_dot_self(z')'; }
complex_row_vector columns_dot_self(complex_row_vector z) { return rows_dot_self(z')'; }
complex_row_vector columns_dot_self(complex_matrix z) { return rows_dot_self(z')'; }
complex_vector rows_dot_product(complex_vector z, complex_vector w) { return to_matrix(z .* w) * ones_vector(cols(z)); }
complex_vector rows_dot_product(complex_row_vector z, complex_row_vector w) {
  return to_matrix(z .* w) * ones_vector(cols(z));
}
complex_vector rows_dot_product(complex_matrix z, complex_matrix w) { return to_matrix(z .* w) * ones_vector(cols(z)); }
complex_row_vector columns_dot_product(complex_vector z, complex_vector w) { return rows_dot_product(z', w')'; }
complex_row_vector columns_dot_product(complex_row_vector z, complex_row_vector w) { return rows_dot_product(z', w')'; }
complex_row_vector columns_dot_product(complex_matrix z, complex_matrix w) { return rows_dot_product(z', w')'; }
