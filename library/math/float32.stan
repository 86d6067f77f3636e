// In a GPU kernel that computes in float32, NAME_float32__ stands in for NAME_kernel__. Only the kernels that take a
// float64 apart need this; the polynomials and the other kernels serve both.
// There, to_bits__ puts a number's 32 bits in the upper half of the result, so the exponent starts at bit 55. It must
// not be given a constant, which would be folded as a float64.

real rounder32__() { return 12582912.0; }
int one_bits32__() { return shift_left__(127, 55); }

real reduce_by_log2_32__(real x, real k) {
  return fma__(k, -1.4286068203094173e-06, fma__(k, -0.693145751953125, x));
}

// y 2^k, given k + 254 in the lowest bits of `biased`.
real scale_by_bits32__(real y, real biased) {
  int bits = shift_right__(to_bits__(biased), 32);
  int half = shift_right__(bits, 1);
  return y * from_bits__(shift_left__(half, 55)) * from_bits__(shift_left__(bits - half, 55));
}

real long_exp32__(real x, real tail) {
  real bounded = max__(-110.0, min__(110.0, x));
  real biased = fma__(bounded, log2_e__(), rounder32__() + 254);
  return scale_by_bits32__(reduced_exp__(reduce_by_log2_32__(bounded, biased - (rounder32__() + 254)) + tail), biased);
}

@kernel real exp_float32__(real x) { return long_exp32__(x, -0.0); }
@kernel real nonpositive_exp_float32__(real x) { return exp_float32__(x); }

@kernel real exp2_float32__(real x) {
  real bounded = max__(-160.0, min__(160.0, x));
  real biased = bounded + (rounder32__() + 254);
  return scale_by_bits32__(reduced_exp__((bounded - (biased - (rounder32__() + 254))) * log2()), biased);
}

@kernel real expm1_float32__(real x) {
  real bounded = max__(-20.0, min__(89.0, x));
  real biased = fma__(bounded, log2_e__(), rounder32__() + 126);
  real r = reduce_by_log2_32__(bounded, biased - (rounder32__() + 126));
  return scaled_expm1__(r, from_bits__(shift_left__(to_bits__(biased), 23)));
}

@kernel real gaussian_float32__(real x, real scale) {
  real a = min__(15.0, abs__(x));
  real head = from_bits__(and__(to_bits__(a), shift_left__(-1, 44)));
  return long_exp32__(-scale * head * head, scale * (head - a) * (head + a));
}

// k + 127, for a normal x = 2^k m with m between sqrt(0.5) and sqrt(2). The number is the distance from sqrt(0.5) to 1.
int biased_exponent32__(real x) { return shift_right__(shift_right__(to_bits__(x), 32) + 4913933, 23); }

// The number is the bits of the rounder.
real unbias32__(int biased) { return from_bits__(shift_left__(or__(biased, 1262485504), 32)) - (rounder32__() + 127); }

@kernel real log_float32__(real x) {
  int is_tiny = x < 1e-37;
  real normal = select__(is_tiny, x * 16777216, x);
  int biased = biased_exponent32__(normal);
  real f = from_bits__(to_bits__(normal) + one_bits32__() - shift_left__(biased, 55)) - 1;
  return with_log_limits__(reduced_log__(unbias32__(biased) - select__(is_tiny, 24.0, 0.0), f), x);
}

@kernel real log1p_float32__(real x) {
  int biased = biased_exponent32__(1 + x);
  real scale = 0.25 * from_bits__(shift_left__(256 - biased, 55));
  return with_log_limits__(reduced_log__(unbias32__(biased), fma__(x, scale, scale - 1)), 1 + x);
}

@kernel real log2_float32__(real x) { return log_float32__(x) * log2_e__(); }
@kernel real log10_float32__(real x) { return log_float32__(x) * inv(log10()); }

@kernel real pow_float32__(real x, real y) {
  real exponent = y * log_float32__(abs__(x));
  return signed_power__(x, y, exponent, exp_float32__(exponent));
}

@kernel real hypot_float32__(real x, real y) {
  real larger = max__(abs__(x), abs__(y));
  real scale = select__(larger > 1e18, 2.0 ^ -80, select__(larger < 1e-18, 2.0 ^ 90, 1.0));
  return scaled_hypot__(x, y, scale, 1 / scale);
}

// NaN for a large angle, which float32 does not resolve. The point is then evaluated in float64.
real shifted_sine32__(real x, int quarters) {
  real biased = fma__(x, 0.6366197723675814, rounder32__());
  real k = biased - rounder32__();
  real r = fma__(k, 1.7151245100058819e-15, fma__(k, 4.371138828673793e-08, fma__(k, -1.5707963705062866, x)));
  real y = quadrant_sine__(r, shift_right__(to_bits__(biased), 32) + quarters);
  return select__(abs__(x) < 1e5, y, not_a_number());
}

@kernel real sin_float32__(real x) { return shifted_sine32__(x, 0); }
@kernel real cos_float32__(real x) { return shifted_sine32__(x, 1); }
