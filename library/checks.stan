// Checks of scalar arguments. Each condition is a plain comparison, which the compiler can prove once for data.

void check_not_nan__(real x, string name) {
  check__(x == x, name, " is nan, but must not be nan");
}

void check_finite__(real x, string name) {
  check__(abs__(x) < positive_infinity(), name, " is ", x, ", but must be finite");
}

void check_positive__(real x, string name) {
  check__(x > 0, name, " is ", x, ", but must be positive");
}

void check_positive__(int n, string name) {
  check__(n > 0, name, " is ", n, ", but must be positive");
}

void check_positive_finite__(real x, string name) {
  check__(x > 0, name, " is ", x, ", but must be positive finite");
  check__(x < positive_infinity(), name, " is ", x, ", but must be positive finite");
}

void check_nonnegative__(real x, string name) {
  check__(x >= 0, name, " is ", x, ", but must be nonnegative");
}

void check_nonnegative__(int n, string name) {
  check__(n >= 0, name, " is ", n, ", but must be nonnegative");
}

void check_nonnegative_finite__(real x, string name) {
  check_nonnegative__(x, name);
  check__(x < positive_infinity(), name, " is ", x, ", but must be finite");
}

void check_bounded__(real x, real low, real high, string name) {
  check__(x >= low, name, " is ", x, ", but must be in the interval [", low, ", ", high, "]");
  check__(x <= high, name, " is ", x, ", but must be in the interval [", low, ", ", high, "]");
}

void check_bounded__(int n, int low, int high, string name) {
  check__(n >= low, name, " is ", n, ", but must be in the interval [", low, ", ", high, "]");
  check__(n <= high, name, " is ", n, ", but must be in the interval [", low, ", ", high, "]");
}

void check_probability__(real x, string name) {
  check_bounded__(x, 0.0, 1.0, name);
}

void check_greater__(real x, real low, string name) {
  check__(x > low, name, " is ", x, ", but must be greater than ", low);
}

void check_greater_or_equal__(real x, real low, string name) {
  check__(x >= low, name, " is ", x, ", but must be greater than or equal to ", low);
}

void check_greater_or_equal__(int n, int low, string name) {
  check__(n >= low, name, " is ", n, ", but must be greater than or equal to ", low);
}

void check_less__(real x, real high, string name) {
  check__(x < high, name, " is ", x, ", but must be less than ", high);
}

void check_less_or_equal__(real x, real high, string name) {
  check__(x <= high, name, " is ", x, ", but must be less than or equal to ", high);
}

void check_less_or_equal__(int n, int high, string name) {
  check__(n <= high, name, " is ", n, ", but must be less than or equal to ", high);
}

// For functions that pass NaN through, and reject only numbers outside their domain.
void check_domain__(real x, real low, real high, string name) {
  check__(!(x < low), name, " is ", x, ", but must be greater than or equal to ", low);
  check__(!(x > high), name, " is ", x, ", but must be less than or equal to ", high);
}
