// Transforms of whole vectors, and of matrices whose rows or columns are such vectors.

@nested vector ordered_constrain(vector y) {
  if (rank__(y) > 1) return array_of__(size(y), n, ordered_constrain(y[n]));
  vector[size(y)] x;
  if (size(y) > 0) x[1] = y[1];
  for (i in 2:size(y)) x[i] = x[i - 1] + exp(y[i]);
  return x;
}

@nested vector ordered_jacobian(vector y) {
  if (rank__(y) > 1) return array_of__(size(y), n, ordered_jacobian(y[n]));
  jacobian += sum(y[2:]);
  return ordered_constrain(y);
}

@nested vector ordered_unconstrain(vector x) {
  if (rank__(x) > 1) return array_of__(size(x), n, ordered_unconstrain(x[n]));
  check_ordered__(x, "The variable");
  return vector_of__(size(x), i, i == 1 ? x[1] : log(x[i] - x[i - 1]));
}

@nested vector positive_ordered_constrain(vector y) {
  if (rank__(y) > 1) return array_of__(size(y), n, positive_ordered_constrain(y[n]));
  return cumulative_sum(exp(y));
}

@nested vector positive_ordered_jacobian(vector y) {
  if (rank__(y) > 1) return array_of__(size(y), n, positive_ordered_jacobian(y[n]));
  jacobian += sum(y);
  return positive_ordered_constrain(y);
}

@nested vector positive_ordered_unconstrain(vector x) {
  if (rank__(x) > 1) return array_of__(size(x), n, positive_ordered_unconstrain(x[n]));
  check_positive_ordered__(x, "The variable");
  return vector_of__(size(x), i, log(i == 1 ? x[1] : x[i] - x[i - 1]));
}

@nested vector unit_vector_constrain(vector y) {
  if (rank__(y) > 1) return array_of__(size(y), n, unit_vector_constrain(y[n]));
  require_not_empty__(y, "A unit vector");
  real squared_length = dot_self(y);
  check_positive_finite__(squared_length, "The squared length");
  return y * inv_sqrt(squared_length);
}

// Not a true Jacobian: the term gives the free length a proper distribution.
@nested vector unit_vector_jacobian(vector y) {
  if (rank__(y) > 1) return array_of__(size(y), n, unit_vector_jacobian(y[n]));
  jacobian += -0.5 * dot_self(y);
  return unit_vector_constrain(y);
}

@nested vector unit_vector_unconstrain(vector x) {
  if (rank__(x) > 1) return array_of__(size(x), n, unit_vector_unconstrain(x[n]));
  check_unit_vector__(x, "The variable");
  return x;
}

// Helmert's orthonormal basis of the vectors that sum to zero: vector k has k ones and then -k, times this.
real helmert_scale__(int k) { return 1 / sqrt__(k * (k + 1.0)); }

vector from_helmert__(vector y) {
  vector[size(y) + 1] x;
  real later = 0;
  for (step in 1:size(y)) {
    int k = size(y) + 1 - step;
    real weight = y[k] * helmert_scale__(k);
    x[k + 1] = later - k * weight;
    later += weight;
  }
  x[1] = later;
  return x;
}

vector to_helmert__(vector x) {
  vector[size(x)] sums = cumulative_sum(x);
  return vector_of__(max__(size(x) - 1, 0), k, (sums[k] - k * x[k + 1]) * helmert_scale__(k));
}

@nested vector sum_to_zero_constrain(vector y) {
  if (rank__(y) > 1) return array_of__(size(y), n, sum_to_zero_constrain(y[n]));
  return from_helmert__(y);
}

@nested vector sum_to_zero_jacobian(vector y) { return sum_to_zero_constrain(y); }

@nested vector sum_to_zero_unconstrain(vector x) {
  if (rank__(x) > 1) return array_of__(size(x), n, sum_to_zero_unconstrain(x[n]));
  check_sum_to_zero__(x, "The variable");
  return to_helmert__(x);
}

// The same basis down the columns and along the rows, except that Stan puts its first element last.
@nested matrix sum_to_zero_constrain(matrix Y) {
  if (rank__(Y) > 2) return array_of__(size(Y), n, sum_to_zero_constrain(Y[n]));
  matrix[rows(Y) + 1, cols(Y)] half;
  for (j in 1:cols(Y)) half[:, j] = rotated__(from_helmert__(Y[:, j]), 1);
  matrix[rows(Y) + 1, cols(Y) + 1] X;
  for (i in 1:rows(X)) X[i] = rotated__(from_helmert__(half[i]'), 1)';
  return X;
}

@nested matrix sum_to_zero_jacobian(matrix Y) { return sum_to_zero_constrain(Y); }

@nested matrix sum_to_zero_unconstrain(matrix X) {
  if (rank__(X) > 2) return array_of__(size(X), n, sum_to_zero_unconstrain(X[n]));
  check_sum_to_zero__(X, "The variable");
  matrix[rows(X), cols(X) - 1] half;
  for (i in 1:rows(X)) half[i] = to_helmert__(rotated__(X[i]', cols(X) - 1))';
  matrix[rows(X) - 1, cols(X) - 1] Y;
  for (j in 1:cols(Y)) Y[:, j] = to_helmert__(rotated__(half[:, j], rows(X) - 1));
  return Y;
}

// Moves the first n elements to the end.
vector rotated__(vector x, int n) { return append_row(x[n + 1:], x[1:n]); }

// A simplex has isometric log-ratio coordinates.
@nested vector simplex_constrain(vector y) {
  if (rank__(y) > 1) return array_of__(size(y), n, simplex_constrain(y[n]));
  return softmax(from_helmert__(y));
}

@nested vector simplex_jacobian(vector y) {
  if (rank__(y) > 1) return array_of__(size(y), n, simplex_jacobian(y[n]));
  int K = size(y) + 1;
  vector[K] centered = from_helmert__(y);
  real shift = exponent_shift__(centered);
  vector[K] weights = exp(centered - shift);
  real total = sum(weights);
  jacobian += 0.5 * log(K) - K * (shift + log(total));
  return weights * inv(total);
}

@nested vector simplex_unconstrain(vector x) {
  if (rank__(x) > 1) return array_of__(size(x), n, simplex_unconstrain(x[n]));
  check_simplex__(x, "The variable");
  return to_helmert__(log(x));
}

@nested matrix stochastic_column_constrain(matrix Y) {
  if (rank__(Y) > 2) return array_of__(size(Y), n, stochastic_column_constrain(Y[n]));
  matrix[rows(Y) + 1, cols(Y)] X;
  for (j in 1:cols(Y)) X[:, j] = simplex_constrain(Y[:, j]);
  return X;
}

@nested matrix stochastic_column_jacobian(matrix Y) {
  if (rank__(Y) > 2) return array_of__(size(Y), n, stochastic_column_jacobian(Y[n]));
  matrix[rows(Y) + 1, cols(Y)] X;
  for (j in 1:cols(Y)) X[:, j] = simplex_jacobian(Y[:, j]);
  return X;
}

@nested matrix stochastic_column_unconstrain(matrix X) {
  if (rank__(X) > 2) return array_of__(size(X), n, stochastic_column_unconstrain(X[n]));
  require_not_empty__(X, "The variable");
  matrix[rows(X) - 1, cols(X)] Y;
  for (j in 1:cols(X)) Y[:, j] = simplex_unconstrain(X[:, j]);
  return Y;
}

@nested matrix stochastic_row_constrain(matrix Y) {
  if (rank__(Y) > 2) return array_of__(size(Y), n, stochastic_row_constrain(Y[n]));
  return stochastic_column_constrain(Y')';
}

@nested matrix stochastic_row_jacobian(matrix Y) {
  if (rank__(Y) > 2) return array_of__(size(Y), n, stochastic_row_jacobian(Y[n]));
  return stochastic_column_jacobian(Y')';
}

@nested matrix stochastic_row_unconstrain(matrix X) {
  if (rank__(X) > 2) return array_of__(size(X), n, stochastic_row_unconstrain(X[n]));
  return stochastic_column_unconstrain(X')';
}
