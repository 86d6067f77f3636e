// Undoes the harm that printing with five or more digits does to a constraint. A value that passes its check, or is too
// far out to have been rounded, comes back as it is.

int is_rounded__(real error, real size) { return abs__(error) > 1e-8 && abs__(error) <= 1e-4 * size; }

real lower_bound_unround__(real x, real bound) { return x < bound && bound - x <= 1e-4 * abs__(x) ? bound : x; }

real upper_bound_unround__(real x, real bound) { return -lower_bound_unround__(-x, -bound); }

real lower_upper_bound_unround__(real x, real least, real most) {
  return upper_bound_unround__(lower_bound_unround__(x, least), most);
}

vector simplex_unround__(vector x) {
  real total = sum(x);
  return x / (is_rounded__(total - 1, 1) ? total : 1.0);
}

matrix stochastic_column_unround__(matrix X) {
  matrix[rows(X), cols(X)] Y;
  for (j in 1:cols(X)) Y[:, j] = simplex_unround__(X[:, j]);
  return Y;
}

matrix stochastic_row_unround__(matrix X) { return stochastic_column_unround__(X')'; }

vector unit_vector_unround__(vector x) {
  real squares = dot_self(x);
  return x / (is_rounded__(squares - 1, 2) ? sqrt(squares) : 1.0);
}

matrix cholesky_factor_corr_unround__(matrix L) {
  matrix[rows(L), cols(L)] Y;
  for (i in 1:rows(L)) Y[i] = unit_vector_unround__(L[i]')';
  return Y;
}

vector sum_to_zero_unround__(vector x) {
  real total = sum(x);
  return x - (is_rounded__(total, sum(abs(x))) ? total / size(x) : 0.0);
}

matrix sum_to_zero_unround__(matrix X) {
  vector[rows(X)] row_sums;
  vector[cols(X)] column_sums;
  for (i in 1:rows(X)) row_sums[i] = sum(X[i]);
  for (j in 1:cols(X)) column_sums[j] = sum(X[:, j]);
  real weight = is_rounded__(sum(abs(row_sums)) + sum(abs(column_sums)), 2 * sum(abs(X)));
  real level = sum(row_sums) / size(X);
  matrix[rows(X), cols(X)] Y;
  for (j in 1:cols(X)) {
    for (i in 1:rows(X)) Y[i, j] = X[i, j] - weight * (row_sums[i] / cols(X) + column_sums[j] / rows(X) - level);
  }
  return Y;
}

// Neighbours that were rounded to the same number move apart.
vector ordered_unround__(vector x) {
  vector[size(x)] y = x;
  for (i in 2:size(x)) {
    if (x[i] == x[i - 1]) y[i] = y[i - 1] + 1e-15 * abs__(y[i - 1]);
  }
  return y;
}

vector positive_ordered_unround__(vector x) { return ordered_unround__(x); }
