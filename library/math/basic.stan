// Constants, rounding, and the functions that are plain arithmetic.

real pi() { return 3.141592653589793; }
real e() { return 2.718281828459045; }
real sqrt2() { return 1.4142135623730951; }
real log2() { return 0.6931471805599453; }
real log10() { return 2.302585092994046; }
real not_a_number() { return abs__(0.0 / 0.0); }
real positive_infinity() { return 1.0 / 0.0; }
real negative_infinity() { return -1.0 / 0.0; }
real machine_precision() { return 2.220446049250313e-16; }
real log_pi__() { return 1.1447298858494002; }
real log_sqrt_two_pi__() { return 0.9189385332046728; }

int is_inf(real x) { return abs__(x) == positive_infinity(); }
int is_nan(real x) { return x != x; }
int int_step(int x) { return x > 0; }
int int_step(real x) { return x > 0; }
real step(real x) { return select__(x < 0, 0.0, 1.0); }
int min(int x, int y) { return min__(x, y); }
int max(int x, int y) { return max__(x, y); }

@elementwise int to_int(int x) { return x; }

@elementwise int to_int(data real x) {
  check_bounded__(x, -2147483648.0, 2147483647.0, "x");
  return to_int__(x);
}

// For an x that cancels out of the gradient, which need not follow it. Higher derivatives may need to.
real cancelling__(real x) { return higher_order__() ? x : value__(x); }

// A partial derivative with a derivative of its own in x, but none in `other`: asking for that is an error.
real smooth_only_in__(real partial, real x, real slope, real other) {
  return with_gradient__(partial, x, slope, value__(other), 1.0);
}

real sign__(real x) { return select__(x > 0, 1.0, select__(x < 0, -1.0, 0.0)); }

// The magnitude with the sign of x, for a magnitude without a sign. It has no derivative.
real with_sign__(real magnitude, real x) {
  return from_bits__(xor__(to_bits__(magnitude), and__(to_bits__(x), shift_left__(1, 63))));
}

// The first 26 bits of x. Their products are exact, also on processors without a fused multiply-add.
real high_half__(real x) { return from_bits__(and__(to_bits__(x), shift_left__(-1, 27))); }

// For n from -1022 to 1023.
real two_to_the__(int n) { return from_bits__(shift_left__(n + 1023, 52)); }

@elementwise int abs(int x) { return abs__(x); }
@elementwise real abs(real x) { return with_gradient__(abs__(x), x, sign__(x)); }

@elementwise real floor(real x) { return floor__(x); }
@elementwise real ceil(real x) { return ceil__(x); }
@elementwise real trunc(real x) { return trunc__(x); }
@elementwise real round(real x) { return trunc__(x + with_sign__(0.49999999999999994, x)); }

@elementwise real fdim(real x, real y) { return select__(x <= y, 0.0, x - y); }
@elementwise real fmin(real x, real y) { return select__(x < y || y != y, x, y); }
@elementwise real fmax(real x, real y) { return select__(x > y || y != y, x, y); }

// Long division in base 2, which is exact.
@kernel real fmod_kernel__(real x, real y) {
  real rest = abs__(x);
  real divisor = abs__(y);
  if (rest < positive_infinity() && divisor > 0) {
    int doublings = 0;
    while (2 * divisor <= rest) {
      divisor *= 2;
      doublings += 1;
    }
    for (i in 0 : doublings) {
      rest = select__(rest >= divisor, rest - divisor, rest);
      divisor *= 0.5;
    }
  } else {
    rest = not_a_number();
  }
  return with_sign__(rest, x);
}

@elementwise real fmod(real x, real y) {
  real rest = fmod_kernel__(x, y);
  return with_gradient__(rest, x, 1.0, y, rint__((rest - x) / y));
}

@componentwise real fma(real x, real y, real z) { return fma__(x, y, z); }

@elementwise real ldexp(real x, int n) {
  int bounded = max__(min__(n, 2200), -2200);
  int third = bounded %/% 3;
  return x * two_to_the__(third) * two_to_the__(third) * two_to_the__(bounded - 2 * third);
}

@elementwise real square(real x) { return x * x; }
@elementwise real inv(real x) { return 1.0 / x; }
@elementwise real inv_square(real x) { return 1.0 / (x * x); }
@elementwise real inv_sqrt(real x) { return 1.0 / sqrt__(x); }

// As in Stan, the derivative at 0 is 0, so that a distance of zero does not spoil a gradient.
@elementwise real sqrt(real x) {
  real y = sqrt__(x);
  return with_gradient__(y, x, select__(y == 0, 0.0, 0.5 / y));
}

real scaled_hypot__(real x, real y, real scale, real inverse) {
  real a = x * scale;
  real b = y * scale;
  return select__(is_inf(x) || is_inf(y), positive_infinity(), sqrt__(fma__(a, a, b * b)) * inverse);
}

@kernel real hypot_kernel__(real x, real y) {
  real larger = max__(abs__(x), abs__(y));
  int exponent = select__(larger > 1e150, -600, select__(larger < 1e-150, 600, 0));
  return scaled_hypot__(x, y, two_to_the__(exponent), two_to_the__(-exponent));
}

@elementwise real hypot(real x, real y) {
  real length = hypot_kernel__(x, y);
  real inner = with_gradient__(length, x, x / length, y, y / length);
  return with_gradient__(length, x, x / inner, y, y / inner);
}
