// Containers made from scalars, and by repetition.

array[] T rep_array(T x, int n) {
  require_size__(n);
  return array_of__(n, i, x);
}

array[,] T rep_array(T x, int m, int n) { return rep_array(rep_array(x, n), m); }
array[,,] T rep_array(T x, int k, int m, int n) { return rep_array(rep_array(x, m, n), k); }

vector rep_vector(real x, int n) {
  require_size__(n);
  return vector_of__(n, i, x);
}

row_vector rep_row_vector(real x, int n) { return rep_vector(x, n)'; }

matrix rep_matrix(real x, int m, int n) { return rep_matrix(rep_vector(x, m), n); }

matrix rep_matrix(vector x, int n) {
  require_size__(n);
  return matrix_of__(size(x), n, i, j, x[i]);
}

matrix rep_matrix(row_vector x, int m) { return rep_matrix(x', m)'; }

array[] int zeros_int_array(int n) { return rep_array(0, n); }
array[] real zeros_array(int n) { return rep_array(0.0, n); }
vector zeros_vector(int n) { return rep_vector(0, n); }
row_vector zeros_row_vector(int n) { return rep_row_vector(0, n); }

array[] int ones_int_array(int n) { return rep_array(1, n); }
array[] real ones_array(int n) { return rep_array(1.0, n); }
vector ones_vector(int n) { return rep_vector(1, n); }
row_vector ones_row_vector(int n) { return rep_row_vector(1, n); }

array[] int one_hot_int_array(int n, int k) {
  require_size__(n);
  check_bounded__(k, 1, n, "The index");
  return array_of__(n, i, i == k);
}

array[] real one_hot_array(int n, int k) { return one_hot_int_array(n, k); }
vector one_hot_vector(int n, int k) { return to_vector(one_hot_int_array(n, k)); }
row_vector one_hot_row_vector(int n, int k) { return one_hot_vector(n, k)'; }

vector uniform_simplex(int n) {
  check_positive__(n, "The size");
  return rep_vector(1.0 / n, n);
}

matrix identity_matrix(int n) { return diag_matrix(ones_vector(n)); }

// Both ends are exact. A single element is the upper end.
vector linspaced_vector(int n, data real low, data real high) {
  require_size__(n);
  check_finite__(low, "The lower end");
  check_finite__(high, "The upper end");
  check_greater_or_equal__(high, low, "The upper end");
  real spacing = (high - low) / max__(n - 1, 1);
  return vector_of__(n, i, select__(i == n, high, low + (i - 1) * spacing));
}

row_vector linspaced_row_vector(int n, data real low, data real high) { return linspaced_vector(n, low, high)'; }
array[] real linspaced_array(int n, data real low, data real high) {
  return to_array_1d(linspaced_vector(n, low, high));
}

// The steps are equal: either each value is repeated, or the last may fall short of the upper end.
array[] int linspaced_int_array(int n, int low, int high) {
  require_size__(n);
  check_greater_or_equal__(high, low, "The upper end");
  int span = high - low;
  int repeats = max__((n + span) %/% max__(span + 1, 1), 1);
  int spacing = max__(span %/% max__(n - 1, 1), 1);
  return array_of__(n, i, n == 1 ? high : low + ((i - 1) %/% repeats) * spacing);
}
