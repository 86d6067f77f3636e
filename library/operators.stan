// Operators and their named forms. Those on complex scalars are in containers/complex.stan, and those that solve a
// system are in linear_algebra/.

int add(int a, int b) { return a + b; }
@componentwise real add(real a, real b) { return a + b; }

int subtract(int a, int b) { return a - b; }
@componentwise real subtract(real a, real b) { return a - b; }

int elt_multiply(int a, int b) { return a * b; }
@componentwise real elt_multiply(real a, real b) { return a * b; }

int elt_divide(int a, int b) { return a / b; }
@componentwise real elt_divide(real a, real b) { return a / b; }

int divide(int a, int b) { return a / b; }
real divide(real a, real b) { return a / b; }
V divide(V a, real b) { return a ./ b; }
V divide(real a, V b) { return a ./ b; }

int multiply(int a, int b) { return a * b; }
real multiply(real a, real b) { return a * b; }
V multiply(V a, real b) { return a .* b; }
V multiply(real a, V b) { return a .* b; }

int modulus(int a, int b) { return a % b; }
int int_divide__(int a, int b) { return a %/% b; }

@elementwise int minus(int a) { return -a; }
@elementwise real minus(real a) { return -a; }

int plus(int a) { return a; }
@componentwise real plus(real a) { return a; }

@elementwise real elt_pow__(real a, real b) { return pow(a, b); }
@elementwise real elt_pow__(real a, int b) { return pow(a, b); }

int logical_eq(int a, int b) { return a == b; }
int logical_eq(real a, real b) { return a == b; }
int logical_neq(int a, int b) { return a != b; }
int logical_neq(real a, real b) { return a != b; }
int logical_lt(int a, int b) { return a < b; }
int logical_lt(real a, real b) { return a < b; }
int logical_lte(int a, int b) { return a <= b; }
int logical_lte(real a, real b) { return a <= b; }
int logical_gt(int a, int b) { return a > b; }
int logical_gt(real a, real b) { return a > b; }
int logical_gte(int a, int b) { return a >= b; }
int logical_gte(real a, real b) { return a >= b; }
int logical_and(int a, int b) { return a && b; }
int logical_or(int a, int b) { return a || b; }
int logical_negation(int a) { return !a; }

row_vector transpose(vector x) { return row_vector_of__(size(x), i, x[i]); }
vector transpose(row_vector x) { return vector_of__(size(x), i, x[i]); }
matrix transpose(matrix A) { return matrix_of__(cols(A), rows(A), i, j, A[j, i]); }

// Products with a vector are plain sums at every size, so that they fuse with the loop that uses them.

real multiply(row_vector a, vector b) {
  require_multiplicable__(size(a), size(b));
  return sum_of__(size(a), k, a[k] * b[k]);
}

matrix multiply(vector a, row_vector b) {
  return matrix_of__(size(a), size(b), i, j, a[i] * b[j]);
}

vector multiply(matrix A, vector b) {
  require_multiplicable__(cols(A), size(b));
  return vector_of__(rows(A), i, sum_of__(cols(A), k, A[i, k] * b[k]));
}

row_vector multiply(row_vector a, matrix B) {
  require_multiplicable__(size(a), rows(B));
  return row_vector_of__(cols(B), j, sum_of__(rows(B), k, a[k] * B[k, j]));
}

matrix multiply(matrix A, matrix B) {
  require_multiplicable__(cols(A), rows(B));
  return product__(A, 0, B, 0);
}
