// The sizes of containers.

int size(complex x) { return 1; }
int size(V x) { return num_elements(x); }
int size(array[] T x) { return dim__(x, 1); }

int rows(row_vector x) { return 1; }
int rows(complex_row_vector x) { return 1; }
int rows(V x) { return dim__(x, 1); }

int cols(vector x) { return 1; }
int cols(complex_vector x) { return 1; }
int cols(V x) { return dim__(x, rank__(x)); }

int num_elements(V x) { return elements_from__(x, 1); }
int num_elements(array[] T x) { return elements_from__(x, 1); }

// The product of the dimensions from d on.
int elements_from__(T x, int d) {
  return d > rank__(x) ? 1 : dim__(x, d) * elements_from__(x, d + 1);
}

array[] int dims(complex x) { return rep_array(0, 0); }
array[] int dims(V x) { return {rows(x), cols(x)}; }

// As in Stan, the list ends at an empty array.
array[] int dims(array[] T x) {
  if (rank__(x) == 1 || size(x) == 0) return {size(x)};
  return append_array({size(x)}, dims(x[1]));
}
