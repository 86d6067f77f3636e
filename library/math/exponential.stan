// Exponentials, logarithms and powers.

// log(2) in two parts. The product of the first and any exponent is exact.
real log2_head__() { return 0.6931471803691238; }
real log2_tail__() { return 1.9082149292705877e-10; }
real log2_e__() { return 1.4426950408889634; }

// Adding this rounds a number to an integer, and leaves that integer in the lowest bits.
real rounder__() { return 6755399441055744.0; }

// x - k log(2)
real reduce_by_log2__(real x, real k) { return fma__(k, -log2_tail__(), fma__(k, -log2_head__(), x)); }

real reduced_exp__(real r) { return fma__(fma__(exp_polynomial__(r), r, 1.0), r, 1.0); }

// y 2^k, given k + 2046 in the lowest bits of `biased`. Two factors reach both subnormal numbers and infinity.
real scale_by_bits__(real y, real biased) {
  int bits = to_bits__(biased);
  int half = shift_right__(bits, 1);
  return y * from_bits__(shift_left__(half, 52)) * from_bits__(shift_left__(bits - half, 52));
}

// exp(x + tail), for a tail far below 1. Here and below, the order of the arguments of min__ and max__ keeps NaN.
real long_exp__(real x, real tail) {
  real bounded = max__(-750.0, min__(750.0, x));
  real biased = fma__(bounded, log2_e__(), rounder__() + 2046);
  real r = reduce_by_log2__(bounded, biased - (rounder__() + 2046));
  return scale_by_bits__(reduced_exp__(r + tail), biased);
}

// Adding -0.0 changes nothing, so it costs nothing.
@kernel real exp_kernel__(real x) { return long_exp__(x, -0.0); }

// Cheaper, for x <= 0. It scales by 2^(k + 54), whose bits are all zero at the lower bound, and then by 2^-54.
@kernel real nonpositive_exp_kernel__(real x) {
  real bounded = max__(-746.5, x);
  real biased = fma__(bounded, log2_e__(), rounder__() + 1077);
  real r = reduce_by_log2__(bounded, biased - (rounder__() + 1077));
  return reduced_exp__(r) * from_bits__(shift_left__(to_bits__(biased), 52)) * two_to_the__(-54);
}

@kernel real exp2_kernel__(real x) {
  real bounded = max__(-1100.0, min__(1100.0, x));
  real biased = bounded + (rounder__() + 2046);
  return scale_by_bits__(reduced_exp__((bounded - (biased - (rounder__() + 2046))) * log2()), biased);
}

// 2 half_scale exp(r) - 1
real scaled_expm1__(real r, real half_scale) {
  return 2 * fma__(half_scale, fma__(r * r, expm1_polynomial__(r), r), half_scale - 0.5);
}

@kernel real expm1_kernel__(real x) {
  real bounded = max__(-40.0, min__(710.0, x));
  real biased = fma__(bounded, log2_e__(), rounder__() + 1022);
  real r = reduce_by_log2__(bounded, biased - (rounder__() + 1022));
  real y = scaled_expm1__(r, from_bits__(shift_left__(to_bits__(biased), 52)));
  return select__(abs__(x) < 1e-300, x, y);
}

@elementwise real exp(real x) {
  real y = exp_kernel__(x);
  return with_gradient__(y, x, y);
}

@elementwise real exp2(real x) {
  real y = exp2_kernel__(x);
  return with_gradient__(y, x, log2() * with_gradient__(y, x, log2() * y));
}

@elementwise real expm1(real x) { return with_gradient__(expm1_kernel__(x), x, exp(x)); }

// k + 1023, for a normal x = 2^k m with m between sqrt(0.5) and sqrt(2).
int biased_exponent__(real x) {
  return shift_right__(to_bits__(x) + (to_bits__(1.0) - to_bits__(0.7071067811865476)), 52);
}

// k as a real. Most vector instruction sets cannot convert a 64-bit integer.
real unbias__(int biased) { return from_bits__(or__(biased, to_bits__(rounder__()))) - (rounder__() + 1023); }

real make_normal__(real x) { return select__(x < 1e-307, x * two_to_the__(54), x); }

// k and f, for a positive finite x = 2^k (1 + f).
real log_exponent__(real x) { return unbias__(biased_exponent__(make_normal__(x))) - select__(x < 1e-307, 54.0, 0.0); }

real log_fraction__(real x) {
  real normal = make_normal__(x);
  return from_bits__(to_bits__(normal) + to_bits__(1.0) - shift_left__(biased_exponent__(normal), 52)) - 1;
}

// k log(2) + log(1 + f). With s = f / (2 + f), the last is 2 atanh(s), and 2 s = f - s f.
real reduced_log__(real k, real f) {
  real s = f / (2 + f);
  real z = s * s;
  return fma__(k, log2_head__(), f + fma__(s, fma__(z, log_polynomial__(z), -f), k * log2_tail__()));
}

// y if x is positive and finite, and otherwise the logarithm of x.
real with_log_limits__(real y, real x) {
  real outside = select__(x == 0, negative_infinity(), not_a_number());
  return select__(x > 0, select__(x < positive_infinity(), y, x), outside);
}

@kernel real log_kernel__(real x) { return with_log_limits__(reduced_log__(log_exponent__(x), log_fraction__(x)), x); }

// The exponent comes from the rounded 1 + x, and the fraction from x itself.
@kernel real log1p_kernel__(real x) {
  int biased = biased_exponent__(1 + x);
  real scale = 0.25 * from_bits__(shift_left__(2048 - biased, 52));
  return with_log_limits__(reduced_log__(unbias__(biased), fma__(x, scale, scale - 1)), 1 + x);
}

// For x in [0, 1], without a division.
@kernel real unit_log1p_kernel__(real x) { return fma__(x * x, log1p_polynomial__(x - 0.5), x); }

// condition ? log(p) : log(1 - q), with one logarithm. The second term restores what rounding took from 1 - q.
real log_or_log1m__(int condition, real p, real q) {
  real u = select__(condition, p, 1 - q);
  return log_kernel__(u) + select__(condition, 0.0, ((1 - u) - q) * (2 - u));
}

// log(x) - head, where the head is the high half of log(x), for a positive finite x.
real log_remainder__(real x, real head) {
  real k = log_exponent__(x);
  real f = log_fraction__(x);
  real s = f / (2 + f);
  real s_head = high_half__(s);
  real f_head = high_half__(f);
  real s_tail = (((f - 2 * s_head) - s_head * f_head) - s_head * (f - f_head)) * (0.5 - 0.5 * s);
  real z = s * s;
  real small = fma__(s * z, long_log_polynomial__(z), fma__(k, log2_tail__(), 2 * s_tail));
  return ((k * log2_head__() - head) + 2 * s_head) + small;
}

@kernel real log2_kernel__(real x) {
  return with_log_limits__(fma__(reduced_log__(0.0, log_fraction__(x)), log2_e__(), log_exponent__(x)), x);
}

// In extended precision, so that powers of ten give whole numbers.
@kernel real log10_kernel__(real x) {
  real head = high_half__(log_kernel__(x));
  real small = fma__(log_remainder__(x, head), 0.4342944819032518, head * 4.798111141615973e-09);
  return with_log_limits__(fma__(head, 0.4342944771051407, small), x);
}

@elementwise real log(real x) { return with_gradient__(log_kernel__(x), x, inv(x)); }
@elementwise real log2(real x) { return with_gradient__(log2_kernel__(x), x, log2_e__() / x); }
@elementwise real log10(real x) { return with_gradient__(log10_kernel__(x), x, 0.4342944819032518 / x); }

// Without the checks.
real log1p__(real x) { return with_gradient__(log1p_kernel__(x), x, inv(1 + x)); }
real log1m__(real x) { return with_gradient__(log1p_kernel__(-x), x, inv(x - 1)); }

@elementwise real log1p(real x) {
  check__(!(x < -1), "x is ", x, ", but must be greater than or equal to -1");
  return log1p__(x);
}

@elementwise real log1m(real x) {
  check__(!(x > 1), "x is ", x, ", but must be less than or equal to 1");
  return log1m__(x);
}

// x log(y), where 0 log(0) is 0.
@elementwise real lmultiply(real x, real y) {
  int vanishes = x == 0 && y == 0;
  real log_y = select__(vanishes, 0.0, log(y));
  return with_gradient__(x * log_y, x, log_y, y, select__(vanishes, 0.0, x * inv(y)));
}

// By repeated squaring, for n from 0 to 127.
real whole_power__(real x, int n) {
  real result = 1;
  real factor = x;
  for (bit in 0 : 6) {
    result = select__(and__(shift_right__(n, bit), 1) == 1, result * factor, result);
    factor *= factor;
  }
  return result;
}

// x^y with its special cases, given y log|x| roughly, and |x|^y.
real signed_power__(real x, real y, real exponent, real magnitude) {
  real base = abs__(x);
  real result = magnitude;
  int is_whole = y == rint__(y);
  // Programs rely on 10^3 being exactly 1000.
  if (is_whole && base == rint__(base) && abs__(exponent) < 51) {
    real power = whole_power__(base, to_int__(abs__(y)));
    result = select__(y < 0, 1 / power, power);
  }
  result = select__(y == 0 || (base == 1 && is_whole) || x == 1, 1.0, result);
  result = select__(is_whole && 0.5 * y != rint__(0.5 * y), with_sign__(result, x), result);
  return select__(x < 0 && !is_whole && base < positive_infinity(), not_a_number(), result);
}

@kernel real pow_kernel__(real x, real y) {
  real base = abs__(x);
  real head = high_half__(log_kernel__(base));
  real y_head = high_half__(y);
  real exponent = select__(is_inf(head), y, y_head) * head;
  real tail = fma__(y, log_remainder__(base, head), (y - y_head) * head);
  return signed_power__(x, y, exponent, long_exp__(exponent, select__(abs__(exponent) < 750, tail, 0.0)));
}

// As in Stan, a base of 0 has no derivative, except that of x^1.
real general_pow__(real x, real y) {
  real power = pow_kernel__(x, y);
  real inner = with_gradient__(power, x, y * power / x, y, power * log(x));
  return with_gradient__(power, x, select__(x == 0, select__(y == 1, 1.0, 0.0), y * inner / x),
                         y, select__(x == 0, 0.0, inner * log(x)));
}

@elementwise real pow(real x, real y) {
  if (is_constant__(y) && !is_parameter__(y)) {
    if (y == 1) return x;
    if (y == 2) return x * x;
    if (y == 3) return x * x * x;
    if (y == 4) return square(x * x);
    if (y == -1) return inv(x);
    if (y == -2) return inv_square(x);
    if (y == 0.5) return sqrt(x);
    if (y == 1.5) return x * sqrt(x);
    if (y == -0.5) return inv_sqrt(x);
  }
  return general_pow__(x, y);
}

// One step of Newton's method removes the error that the logarithm brings.
@kernel real cbrt_kernel__(real x) {
  real a = abs__(x);
  real y = exp_kernel__(log_kernel__(a) / 3);
  return with_sign__(select__(a > 0 && a < positive_infinity(), y + (a / (y * y) - y) / 3, a), x);
}

@elementwise real cbrt(real x) {
  real y = cbrt_kernel__(x);
  return with_gradient__(y, x, inv_square(with_gradient__(y, x, inv_square(y) / 3)) / 3);
}
