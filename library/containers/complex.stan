// Complex scalars. The inverse functions follow Kahan (1987), "Branch cuts for complex elementary functions".

complex to_complex() { return complex__(0.0, 0.0); }
complex to_complex(real x) { return complex__(x, 0.0); }
@elementwise complex to_complex(real x, real y) { return complex__(x, y); }
complex polar(real r, real theta) { return r >= 0 ? complex__(r * cos(theta), r * sin(theta)) : complex_nan__(); }
complex complex_nan__() { return complex__(not_a_number(), not_a_number()); }

@elementwise real get_real(complex z) { return real_part__(z); }
@elementwise real get_imag(complex z) { return imaginary_part__(z); }
@elementwise complex conj(complex z) { return complex__(get_real(z), -get_imag(z)); }

@elementwise real abs(complex z) { return hypot(get_real(z), get_imag(z)); }
real arg(complex z) { return atan2(get_imag(z), get_real(z)); }
real norm(complex z) { return square(get_real(z)) + square(get_imag(z)); }

complex proj(complex z) {
  return is_inf(get_real(z)) || is_inf(get_imag(z)) ? complex__(positive_infinity(), with_sign__(0.0, get_imag(z))) : z;
}

int logical_eq(complex a, complex b) { return get_real(a) == get_real(b) && get_imag(a) == get_imag(b); }
int logical_neq(complex a, complex b) { return !(a == b); }

complex plus(complex z) { return z; }
@elementwise complex minus(complex z) { return complex__(-get_real(z), -get_imag(z)); }

@componentwise complex add(complex a, complex b) {
  return complex__(get_real(a) + get_real(b), get_imag(a) + get_imag(b));
}

@componentwise complex subtract(complex a, complex b) {
  return complex__(get_real(a) - get_real(b), get_imag(a) - get_imag(b));
}

complex multiply(complex a, real b) { return complex__(get_real(a) * b, get_imag(a) * b); }
complex multiply(real a, complex b) { return b * a; }

complex multiply(complex a, complex b) {
  return complex__(get_real(a) * get_real(b) - get_imag(a) * get_imag(b),
                   get_real(a) * get_imag(b) + get_imag(a) * get_real(b));
}

complex divide(complex a, real b) { return complex__(get_real(a) / b, get_imag(a) / b); }

// Scaling the divisor keeps its square in range.
complex divide(complex a, complex b) {
  real scale = value__(max__(abs__(get_real(b)), abs__(get_imag(b))));
  if (scale == 0) return a / 0.0;
  complex unit = b / scale;
  return a * conj(unit) / (norm(unit) * scale);
}

@componentwise complex elt_multiply(complex a, complex b) { return a * b; }
@componentwise complex elt_divide(complex a, complex b) { return a / b; }

complex times_i__(complex z) { return complex__(-get_imag(z), get_real(z)); }
complex over_i__(complex z) { return complex__(get_imag(z), -get_real(z)); }

complex exp(complex z) {
  real magnitude = exp(get_real(z));
  real y = get_imag(z);
  // An overflow on the real axis stays real.
  return complex__(magnitude * cos(y), y == 0 && is_inf(magnitude) ? y : magnitude * sin(y));
}

complex log(complex z) { return complex__(log(abs(z)), arg(z)); }
complex log10(complex z) { return log(z) / log10(); }

@elementwise complex pow(complex z, complex w) {
  if (z == 0) return to_complex(w == 0);
  return exp(w * log(z));
}

@elementwise complex elt_pow__(complex z, complex w) { return pow(z, w); }

// The part that cancellation would spoil is found from the other.
complex sqrt(complex z) {
  real x = get_real(z);
  real y = get_imag(z);
  if (z == 0) return complex__(0.0, y);
  real larger = sqrt(0.5 * abs(z) + 0.5 * select__(x < 0, -x, x));
  real smaller = 0.5 * y / larger;
  return x < 0 ? with_sign__(1.0, value__(y)) * complex__(smaller, larger) : complex__(larger, smaller);
}

complex sinh(complex z) {
  return complex__(sinh(get_real(z)) * cos(get_imag(z)), cosh(get_real(z)) * sin(get_imag(z)));
}

complex cosh(complex z) {
  return complex__(cosh(get_real(z)) * cos(get_imag(z)), sinh(get_real(z)) * sin(get_imag(z)));
}

complex tanh(complex z) {
  real t = tanh(get_real(z));
  real u = tan(get_imag(z));
  return complex__(t * (1 + square(u)), u * inv_square(cosh(get_real(z)))) / (1 + square(t * u));
}

complex sin(complex z) { return over_i__(sinh(times_i__(z))); }
complex cos(complex z) { return cosh(times_i__(z)); }
complex tan(complex z) { return over_i__(tanh(times_i__(z))); }

// sqrt(x + z). The sign of a zero imaginary part survives, and picks the side of a branch cut.
complex shifted_root__(real x, complex z) { return sqrt(complex__(x + get_real(z), get_imag(z))); }

complex asin(complex z) {
  complex below = shifted_root__(1, -z);
  complex above = shifted_root__(1, z);
  return complex__(atan2(get_real(z), get_real(below * above)), asinh(get_imag(conj(below) * above)));
}

complex acos(complex z) {
  complex below = shifted_root__(1, -z);
  complex above = shifted_root__(1, z);
  return complex__(2 * atan2(get_real(below), get_real(above)), asinh(get_imag(conj(above) * below)));
}

complex acosh(complex z) {
  complex below = shifted_root__(-1, z);
  complex above = shifted_root__(1, z);
  return complex__(asinh(get_real(conj(below) * above)), 2 * atan2(get_imag(below), get_real(above)));
}

complex asinh(complex z) { return over_i__(asin(times_i__(z))); }

// The real part is odd in x, and only the form for x >= 0 is free of cancellation.
complex atanh(complex z) {
  real side = select__(get_real(z) < 0, -1.0, 1.0);
  real x = side * get_real(z);
  real y = get_imag(z);
  return complex__(0.25 * side * log1p(4 * x / (square(1 - x) + square(y))),
                   0.5 * atan2(2 * y, (1 - x) * (1 + x) - square(y)));
}

complex atan(complex z) { return over_i__(atanh(times_i__(z))); }
