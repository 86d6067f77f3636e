// Circular and hyperbolic functions, and their inverses.

// The angle in [-pi/2, pi/2] with the sine of x + quarters pi/2, for any x. It multiplies x by as many digits of
// 2 / pi as matter, exactly, and drops whole turns.
real reduce_huge_angle__(real x, real quarters) {
  real head = quarters;
  real tail = 0;
  real sign = 1;
  real scaled = x;
  for (i in 1 : 50) {
    scaled *= two_to_the__(-24);
    if (!(abs__(scaled) > 1e-45)) break;
    real digit = two_over_pi_digit__(i);
    for (half in 1 : 2) {
      real product = digit * select__(half == 1, high_half__(scaled), scaled - high_half__(scaled));
      real term = product - 4 * rint__(0.25 * product);
      real total = head + term;
      real added = total - head;
      tail += (head - (total - added)) + (term - added);
      real half_turns = rint__(0.5 * total);
      sign = select__(abs__(half_turns) == 1, -sign, sign);
      head = total - 2 * half_turns;
    }
  }
  return sign * (head + tail) * (0.5 * pi());
}

// sin(r + quadrant pi/2), for |r| <= pi/4.
real quadrant_sine__(real r, int quadrant) {
  real z = r * r;
  real y = select__(and__(quadrant, 1) == 0, fma__(r * z, sin_polynomial__(z), r), fma__(z, cos_polynomial__(z), 1.0));
  return from_bits__(xor__(to_bits__(y), shift_left__(and__(quadrant, 2), 62)));
}

// sin(x + quarters pi/2)
real shifted_sine__(real x, int quarters) {
  real angle = x;
  int shift = quarters;
  if (abs__(x) > 1e6) {
    angle = reduce_huge_angle__(x, quarters);
    shift = 0;
  }
  real biased = fma__(angle, 0.6366197723675814, rounder__());
  real k = biased - rounder__();
  // pi/2 in four parts, of which the first three have exact products with k.
  real r = fma__(k, -6.077100506303966e-11, fma__(k, -1.5707963267341256, angle));
  r = fma__(k, -8.4784276603689e-32, fma__(k, -2.0222662487111665e-21, r));
  return quadrant_sine__(r, to_bits__(biased) + shift);
}

@kernel real sin_kernel__(real x) { return shifted_sine__(x, 0); }
@kernel real cos_kernel__(real x) { return shifted_sine__(x, 1); }

// A function y of x whose second derivative is `curvature` times itself.
real oscillator__(real x, real y, real slope, real curvature) {
  return with_gradient__(y, x, with_gradient__(slope, x, curvature * with_gradient__(y, x, slope)));
}

@elementwise real sin(real x) { return oscillator__(x, sin_kernel__(x), cos_kernel__(x), -1); }
@elementwise real cos(real x) { return oscillator__(x, cos_kernel__(x), -sin_kernel__(x), -1); }
@elementwise real tan(real x) { return sin(x) / cos(x); }

// sin(pi x) and cos(pi x) up to one common sign, with exact zeros at whole and half numbers.
real sin_pi_magnitude__(real x) { return sin_kernel__(pi() * (x - rint__(x))); }
real cos_pi_magnitude__(real x) { return sin_kernel__(pi() * (0.5 - abs__(x - rint__(x)))); }

@kernel real atan2_kernel__(real y, real x) {
  real a = abs__(x);
  real b = abs__(y);
  int is_steep = b > a;
  real t = select__(is_steep, a, b) / select__(is_steep, b, a);
  t = select__(a == b, select__(a == 0, 0.0, 1.0), t);
  real z = t * t;
  real angle = fma__(t * z, atan_polynomial__(z - 0.5), t);
  angle = select__(is_steep, 0.5 * pi() - (angle - 6.123233995736766e-17), angle);
  angle = select__(to_bits__(x) < 0, pi() - (angle - 1.2246467991473532e-16), angle);
  return with_sign__(angle, y);
}

@elementwise real atan2(real y, real x) {
  real scale = inv(x * x + y * y);
  return with_gradient__(atan2_kernel__(y, x), y, x * scale, x, -y * scale);
}

@elementwise real atan(real x) { return with_gradient__(atan2_kernel__(x, 1.0), x, inv(1 + x * x)); }

@elementwise real asin(real x) {
  real cosine = sqrt__((1 - x) * (1 + x));
  return with_gradient__(atan2_kernel__(x, cosine), x, inv(cosine));
}

@elementwise real acos(real x) {
  real sine = sqrt__((1 - x) * (1 + x));
  return with_gradient__(atan2_kernel__(sine, x), x, -inv(sine));
}

// exp(a) / 2, which is finite a little further than exp(a).
real half_of_huge_exp__(real a) {
  real root = exp_kernel__(0.5 * a);
  return 0.5 * root * root;
}

@kernel real sinh_kernel__(real x) {
  real grown = expm1_kernel__(abs__(x));
  real y = 0.5 * (grown + grown / (grown + 1));
  if (abs__(x) > 709) y = half_of_huge_exp__(abs__(x));
  return with_sign__(y, x);
}

@kernel real cosh_kernel__(real x) {
  real grown = exp_kernel__(abs__(x));
  real y = 0.5 * grown + 0.5 / grown;
  if (abs__(x) > 709) y = half_of_huge_exp__(abs__(x));
  return y;
}

@elementwise real sinh(real x) { return oscillator__(x, sinh_kernel__(x), cosh_kernel__(x), 1); }
@elementwise real cosh(real x) { return oscillator__(x, cosh_kernel__(x), sinh_kernel__(x), 1); }

// The value and the slope of tanh follow from this alone, so a reverse pass that kept it need not find x again.
@kernel real tanh_growth_kernel__(real x) { return with_sign__(expm1_kernel__(min__(709.0, 2 * abs__(x))), x); }

@elementwise real tanh(real x) {
  real growth = tanh_growth_kernel__(x);
  real grown = abs__(growth);
  real rest = 2 / (grown + 2);
  // One division serves both.
  real y = with_sign__(select__(grown > 2, 1 - rest, 0.5 * grown * rest), growth);
  real slope = select__(grown > 8e307, 0.0, rest * (2 - rest));
  return with_gradient__(y, x, with_gradient__(slope, x, -2 * y * slope));
}

@kernel real asinh_kernel__(real x) {
  real a = abs__(x);
  real y = log1p_kernel__(select__(a > 1e150, a, a + a * a / (1 + sqrt__(fma__(a, a, 1.0)))));
  return with_sign__(y + select__(a > 1e150, log2(), 0.0), x);
}

@elementwise real asinh(real x) { return with_gradient__(asinh_kernel__(x), x, inv(hypot(1.0, x))); }

@elementwise real acosh(real x) {
  check__(!(x < 1), "x is ", x, ", but must be greater than or equal to 1");
  real sine = sqrt__(x - 1) * sqrt__(x + 1);
  real y = log1p_kernel__(select__(x > 1e150, x, (x - 1) + sine)) + select__(x > 1e150, log2(), 0.0);
  return with_gradient__(y, x, inv(sine));
}

@elementwise real atanh(real x) {
  check_domain__(x, -1, 1, "x");
  real y = 0.5 * log1p_kernel__(2 * abs__(x) / (1 - abs__(x)));
  return with_gradient__(with_sign__(y, x), x, inv((1 - x) * (1 + x)));
}
