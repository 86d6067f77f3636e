// Sums, extremes, moments and norms.

int sum(array[] int x) { return sum_of__(size(x), i, x[i]); }
real sum(vector x) { return sum_of__(size(x), i, x[i]); }
real sum(row_vector x) { return sum(x'); }
real sum(array[] real x) { return sum(to_vector(x)); }
real sum(matrix A) { return sum_of__(cols(A), j, sum(A[:, j])); }

T product_of_elements__(array[] T x, T one) {
  auto product = one;
  for (i in 1:size(x)) product *= x[i];
  return product;
}

int prod(array[] int x) { return product_of_elements__(x, 1); }
real prod(array[] real x) { return product_of_elements__(x, 1.0); }
real prod(vector x) { return prod(to_array_1d(x)); }
real prod(row_vector x) { return prod(to_array_1d(x)); }
real prod(matrix A) { return prod(to_array_1d(A)); }

T running_sums__(T x) {
  auto sums = x;
  for (i in 2:size(x)) sums[i] = sums[i - 1] + x[i];
  return sums;
}

array[] int cumulative_sum(array[] int x) { return running_sums__(x); }
array[] real cumulative_sum(array[] real x) { return running_sums__(x); }
vector cumulative_sum(vector x) { return running_sums__(x); }
row_vector cumulative_sum(row_vector x) { return running_sums__(x); }

// The first greatest element for sign 1, and the first least for -1; NaN wins. The search carries no derivative.
int index_of_extreme__(T x, int sign) {
  int best = 1;
  real extreme = negative_infinity();
  for (i in 1:size(x)) {
    real candidate = sign * value__(x[i]);
    int is_better = candidate > extreme || candidate != candidate;
    best = select__(is_better, i, best);
    extreme = select__(is_better, candidate, extreme);
  }
  return best;
}

int max(array[] int x) {
  require_not_empty__(x, "The array");
  return x[index_of_extreme__(x, 1)];
}

real max(vector x) { return size(x) == 0 ? negative_infinity() : x[index_of_extreme__(x, 1)]; }
real max(row_vector x) { return max(x'); }
real max(matrix A) { return max(to_vector(A)); }
real max(array[] real x) { return max(to_vector(x)); }

int min(array[] int x) {
  require_not_empty__(x, "The array");
  return x[index_of_extreme__(x, -1)];
}

real min(vector x) { return size(x) == 0 ? positive_infinity() : x[index_of_extreme__(x, -1)]; }
real min(row_vector x) { return min(x'); }
real min(matrix A) { return min(to_vector(A)); }
real min(array[] real x) { return min(to_vector(x)); }

real mean(vector x) {
  require_not_empty__(x, "The argument");
  return sum(x) / size(x);
}

real mean(row_vector x) { return mean(x'); }
real mean(matrix A) { return mean(to_vector(A)); }
real mean(array[] real x) { return mean(to_vector(x)); }

// The deviations sum to zero, so the mean contributes nothing to the derivative.
real variance(vector x) {
  real center = cancelling__(mean(x));
  return size(x) == 1 ? 0 : sum_of__(size(x), i, square(x[i] - center)) / (size(x) - 1);
}

real variance(row_vector x) { return variance(x'); }
real variance(matrix A) { return variance(to_vector(A)); }
real variance(array[] real x) { return variance(to_vector(x)); }

// A square root with the derivative 0 at 0, where a length has a corner.
real length_from_square__(real squared) {
  real length = sqrt__(squared);
  return with_gradient__(length, squared, select__(squared > 0, 0.5 / length, 0.0));
}

real sd(vector x) { return length_from_square__(variance(x)); }
real sd(row_vector x) { return sd(x'); }
real sd(matrix A) { return sd(to_vector(A)); }
real sd(array[] real x) { return sd(to_vector(x)); }

real dot_product(vector a, vector b) {
  require_same_size__(size(a), "the size of the first argument", size(b), "that of the second");
  return a' * b;
}

real dot_product(vector a, row_vector b) { return dot_product(a, b'); }
real dot_product(row_vector a, vector b) { return dot_product(a', b); }
real dot_product(row_vector a, row_vector b) { return dot_product(a', b'); }
real dot_product(array[] real a, array[] real b) { return dot_product(to_vector(a), to_vector(b)); }

real dot_self(vector x) { return sum_of__(size(x), i, square(x[i])); }
real dot_self(row_vector x) { return dot_self(x'); }

void require_same_shape__(V A, V B) {
  require_same_size__(rows(A), "the rows of the first argument", rows(B), "those of the second");
  require_same_size__(cols(A), "the columns of the first argument", cols(B), "those of the second");
}

vector rows_dot_product(matrix A, matrix B) {
  require_same_shape__(A, B);
  return vector_of__(rows(A), i, sum_of__(cols(A), j, A[i, j] * B[i, j]));
}

vector rows_dot_product(vector a, vector b) { return rows_dot_product(to_matrix(a), to_matrix(b)); }
vector rows_dot_product(row_vector a, row_vector b) { return rows_dot_product(to_matrix(a), to_matrix(b)); }

row_vector columns_dot_product(matrix A, matrix B) {
  require_same_shape__(A, B);
  return rows_dot_product(A', B')';
}

row_vector columns_dot_product(vector a, vector b) { return columns_dot_product(to_matrix(a), to_matrix(b)); }
row_vector columns_dot_product(row_vector a, row_vector b) { return columns_dot_product(to_matrix(a), to_matrix(b)); }

vector rows_dot_self(matrix A) { return rows_dot_product(A, A); }
vector rows_dot_self(vector x) { return rows_dot_product(x, x); }
vector rows_dot_self(row_vector x) { return rows_dot_product(x, x); }

row_vector columns_dot_self(matrix A) { return columns_dot_product(A, A); }
row_vector columns_dot_self(vector x) { return columns_dot_product(x, x); }
row_vector columns_dot_self(row_vector x) { return columns_dot_product(x, x); }

real norm1(vector x) { return sum_of__(size(x), i, abs(x[i])); }
real norm1(row_vector x) { return norm1(x'); }
real norm1(array[] real x) { return norm1(to_vector(x)); }

real norm2(vector x) { return length_from_square__(dot_self(x)); }
real norm2(row_vector x) { return norm2(x'); }
real norm2(array[] real x) { return norm2(to_vector(x)); }

real squared_distance(real a, real b) { return square(a - b); }

real squared_distance(vector a, vector b) {
  require_same_size__(size(a), "the size of the first argument", size(b), "that of the second");
  return sum_of__(size(a), i, square(a[i] - b[i]));
}

real squared_distance(vector a, row_vector b) { return squared_distance(a, b'); }
real squared_distance(row_vector a, vector b) { return squared_distance(a', b); }
real squared_distance(row_vector a, row_vector b) { return squared_distance(a', b'); }

real distance(vector a, vector b) { return length_from_square__(squared_distance(a, b)); }
real distance(vector a, row_vector b) { return distance(a, b'); }
real distance(row_vector a, vector b) { return distance(a', b); }
real distance(row_vector a, row_vector b) { return distance(a', b'); }
