// A running log_sum_exp is the largest term so far and the sum of the others' exponentials relative to it. A step then
// takes no logarithm, and does not wait for the previous step's exponential. Only the sum has a derivative.

tuple(real, real) log_sum_exp_start__(real x) {
  return (value__(x), with_gradient__(0.0, x, select__(x == negative_infinity(), 0.0, 1.0)));
}

tuple(real, real) log_sum_exp_step__(tuple(real, real) state, real x) {
  real gap = select__(x == state.1, 0.0, value__(x) - state.1);
  real ratio = nonpositive_exp_kernel__(-abs__(gap));
  int rises = gap > 0;
  real others = select__(rises, fma__(state.2, ratio, ratio), state.2 + ratio);
  real weight = select__(rises, 1.0, select__(x == negative_infinity(), 0.0, ratio));
  return (select__(rises, value__(x), state.1), with_gradient__(others, state.2, select__(rises, ratio, 1.0), x, weight));
}

real log_sum_exp_finish__(tuple(real, real) state) { return state.1 + log1p__(state.2); }
