// Checks of the sizes and the elements of containers.

void require_same_size__(int m, string first, int n, string second) {
  require__(m == n, first, " (", m, ") and ", second, " (", n, ") must match");
}

void require_multiplicable__(int columns, int rows) {
  require_same_size__(columns, "the columns of the left operand", rows, "the rows of the right operand");
}

void require_square__(V A, string name) {
  require__(rows(A) == cols(A), name, " has ", rows(A), " rows and ", cols(A), " columns, but must be square");
}

void require_not_empty__(T x, string name) {
  require__(num_elements(x) > 0, name, " has size 0, but must have a non-zero size");
}

void require_size__(int n) {
  require__(n >= 0, "the size is ", n, ", but must be nonnegative");
}

void check_each_not_nan__(T x, string name) {
  if (rank__(x) == 0) check_not_nan__(x, name);
  else for (i in 1:dim__(x, 1)) check_each_not_nan__(x[i], name);
}

void check_each_finite__(T x, string name) {
  if (rank__(x) == 0) check_finite__(x, name);
  else for (i in 1:dim__(x, 1)) check_each_finite__(x[i], name);
}

void check_each_positive_finite__(T x, string name) {
  if (rank__(x) == 0) check_positive_finite__(x, name);
  else for (i in 1:dim__(x, 1)) check_each_positive_finite__(x[i], name);
}

void check_each_nonnegative__(T x, string name) {
  for (i in 1:size(x)) check_nonnegative__(x[i], name);
}
