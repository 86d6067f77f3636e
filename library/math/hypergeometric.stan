// Hypergeometric functions.

real hypergeometric_1F0(real a, real z) {
  check_less__(abs(z), 1.0, "abs(z)");
  return exp(-a * log1m__(z));
}

int is_nonpositive_whole__(real x) { return x <= 0 && x == rint__(x); }

// The hypergeometric series. It rejects a point at which it does not converge, or cancels to fewer than 8 digits.
real hypergeometric_series__(vector a, vector b, real z) {
  int p = dim__(a, 1);
  int q = dim__(b, 1);
  int terminates = z == 0;
  real excess = 0;
  for (i in 1 : p) {
    check_finite__(a[i], "a");
    terminates = terminates || is_nonpositive_whole__(a[i]);
    excess -= a[i];
  }
  for (i in 1 : q) {
    check_finite__(b[i], "b");
    excess += b[i];
  }
  check_finite__(z, "z");
  int is_marginal = !terminates && p == q + 1 && abs__(z) == 1;
  int converges = terminates || p <= q || (p == q + 1 && abs__(z) < 1) || (is_marginal && excess > min__(z, 0.0));
  check__(converges, "the series does not converge at z = ", z);
  real term = 1;
  real total = 1;
  real largest = 1;
  real previous = 1;
  int is_done = 0;
  for (k in 0 : (converges ? most_terms__() : 0)) {
    real ratio = z / (k + 1);
    for (i in 1 : p) {
      ratio *= a[i] + k;
    }
    for (i in 1 : q) {
      ratio /= b[i] + k;
    }
    // A series that has ended goes on only for the sake of its derivatives, and only while it converges.
    if (term == 0 && !(abs__(ratio) < 1)) {
      is_done = 1;
      break;
    }
    if (is_marginal && k == 20000) {
      // The terms fall like a power of k, so the rest is summed in closed form. It starts with the present term.
      real growth = z > 0 ? 1 / excess : 0.0;
      total += term * (growth * k + (1 + growth * (ratio * (k + 1) - k)) / (1 - ratio) - 1);
      is_done = 1;
      break;
    }
    term *= ratio;
    total += term;
    largest = max__(largest, value__(abs__(term)));
    // The size of the terms, as if none had vanished.
    previous *= value__(ratio == 0 ? abs__(z) : abs__(ratio));
    if (previous < 1e-18 * abs__(total) * (1 - abs__(ratio))) {
      is_done = 1;
      break;
    }
  }
  check__(is_done && abs__(total) < positive_infinity(), "the series cannot be summed at z = ", z);
  check__(terminates || largest < 1e8 * abs__(total), "the series loses too many digits at z = ", z);
  return total;
}

real hypergeometric_2F1(real a1, real a2, real b, real z) {
  int terminates = is_nonpositive_whole__(a1) || is_nonpositive_whole__(a2);
  // Pfaff's transformation takes a negative z into (0, 1).
  int is_mapped = z < 0 && !terminates;
  real first = select__(a1 < a2, a1, a2);
  real second = select__(a1 < a2, a2, a1);
  real series = hypergeometric_series__([first, is_mapped ? b - second : second]', [b]', is_mapped ? z / (z - 1) : z);
  return is_mapped ? series * exp(-first * log1m__(z)) : series;
}

real hypergeometric_of__(vector a, vector b, real z) {
  if (dim__(a, 1) == 1 && dim__(b, 1) == 1) {
    // Kummer's transformation avoids an alternating series.
    int is_mapped = z < 0 && !is_nonpositive_whole__(a[1]);
    return hypergeometric_series__([is_mapped ? b[1] - a[1] : a[1]]', b, is_mapped ? -z : z) * exp(is_mapped ? z : 0.0);
  }
  return hypergeometric_series__(a, b, z);
}

real hypergeometric_3F2_of__(vector a, vector b, real z) {
  require__(dim__(a, 1) == 3 && dim__(b, 1) == 2, "a and b have the sizes ", dim__(a, 1), " and ", dim__(b, 1),
            ", but must have 3 and 2");
  return hypergeometric_series__(a, b, z);
}

real hypergeometric_pFq(vector a, vector b, real z) {
  return hypergeometric_of__(a, b, z);
}

real hypergeometric_pFq(vector a, row_vector b, real z) {
  return hypergeometric_of__(a, to_vector(b), z);
}

real hypergeometric_pFq(vector a, array[] real b, real z) {
  return hypergeometric_of__(a, to_vector(b), z);
}

real hypergeometric_pFq(row_vector a, vector b, real z) {
  return hypergeometric_of__(to_vector(a), b, z);
}

real hypergeometric_pFq(row_vector a, row_vector b, real z) {
  return hypergeometric_of__(to_vector(a), to_vector(b), z);
}

real hypergeometric_pFq(row_vector a, array[] real b, real z) {
  return hypergeometric_of__(to_vector(a), to_vector(b), z);
}

real hypergeometric_pFq(array[] real a, vector b, real z) {
  return hypergeometric_of__(to_vector(a), b, z);
}

real hypergeometric_pFq(array[] real a, row_vector b, real z) {
  return hypergeometric_of__(to_vector(a), to_vector(b), z);
}

real hypergeometric_pFq(array[] real a, array[] real b, real z) {
  return hypergeometric_of__(to_vector(a), to_vector(b), z);
}

real hypergeometric_3F2(vector a, vector b, real z) {
  return hypergeometric_3F2_of__(a, b, z);
}

real hypergeometric_3F2(vector a, row_vector b, real z) {
  return hypergeometric_3F2_of__(a, to_vector(b), z);
}

real hypergeometric_3F2(vector a, array[] real b, real z) {
  return hypergeometric_3F2_of__(a, to_vector(b), z);
}

real hypergeometric_3F2(row_vector a, vector b, real z) {
  return hypergeometric_3F2_of__(to_vector(a), b, z);
}

real hypergeometric_3F2(row_vector a, row_vector b, real z) {
  return hypergeometric_3F2_of__(to_vector(a), to_vector(b), z);
}

real hypergeometric_3F2(row_vector a, array[] real b, real z) {
  return hypergeometric_3F2_of__(to_vector(a), to_vector(b), z);
}

real hypergeometric_3F2(array[] real a, vector b, real z) {
  return hypergeometric_3F2_of__(to_vector(a), b, z);
}

real hypergeometric_3F2(array[] real a, row_vector b, real z) {
  return hypergeometric_3F2_of__(to_vector(a), to_vector(b), z);
}

real hypergeometric_3F2(array[] real a, array[] real b, real z) {
  return hypergeometric_3F2_of__(to_vector(a), to_vector(b), z);
}
