// Ordinary differential equations, and differential-algebraic ones. f is closed over the call's other arguments.

// The states at the times. The slope at the start is empty for an ODE.
array[] vector trajectory__(string routine, string kind, T f, vector y0, vector slope0, real t0, array[] real ts,
                            real rel_tol, real abs_tol, real max_steps) {
  require_not_empty__(y0, "the initial state");
  require_not_empty__(ts, "the array of times");
  int n = size(y0);
  int count = n * size(ts);
  auto p = closure_parameters__(f);
  auto p_and_y0 = is_parameter__(y0) ? append_row(p, y0) : p;
  auto inputs = is_parameter__(t0) ? append_row(p_and_y0, t0) : p_and_y0;
  vector[count] values;
  matrix[size(inputs), count] sensitivities;
  vector[is_parameter__(ts) ? count : 0] slopes;
  solver__(routine, f, kind, n, 3, values, sensitivities, slopes, value__(y0), value__(slope0), value__(t0),
           value__(ts), rel_tol, abs_tol, max_steps, is_parameter__(y0), is_parameter__(t0));
  auto y = with_sensitivities__(values, sensitivities, inputs);
  return array_of__(size(ts), k, vector_of__(n, i, at_time__(y, slopes, (k - 1) * n + i, ts[k])));
}

real at_time__(vector y, vector slopes, int i, real t) {
  if (size(slopes) == 0) return y[i];
  return with_gradient__(y[i], y[i], 1.0, t, slopes[i]);
}

array[] vector solve_ode__(string routine, T f, vector y0, real t0, array[] real ts, real rel_tol, real abs_tol,
                           real max_steps) {
  return trajectory__(routine, "ode", f, y0, rep_vector(0.0, 0), t0, ts, rel_tol, abs_tol, max_steps);
}

array[] vector ode_rk45__(T f, vector y0, real t0, array[] real ts) {
  return solve_ode__("ode_rk45", f, y0, t0, ts, 1e-6, 1e-6, 1e6);
}

array[] vector ode_rk45_tol__(T f, vector y0, real t0, array[] real ts, real rel_tol, real abs_tol, real max_steps) {
  return solve_ode__("ode_rk45", f, y0, t0, ts, rel_tol, abs_tol, max_steps);
}

array[] vector ode_ckrk__(T f, vector y0, real t0, array[] real ts) {
  return solve_ode__("ode_ckrk", f, y0, t0, ts, 1e-6, 1e-6, 1e6);
}

array[] vector ode_ckrk_tol__(T f, vector y0, real t0, array[] real ts, real rel_tol, real abs_tol, real max_steps) {
  return solve_ode__("ode_ckrk", f, y0, t0, ts, rel_tol, abs_tol, max_steps);
}

array[] vector ode_adams__(T f, vector y0, real t0, array[] real ts) {
  return solve_ode__("ode_adams", f, y0, t0, ts, 1e-10, 1e-10, 1e8);
}

array[] vector ode_adams_tol__(T f, vector y0, real t0, array[] real ts, real rel_tol, real abs_tol, real max_steps) {
  return solve_ode__("ode_adams", f, y0, t0, ts, rel_tol, abs_tol, max_steps);
}

array[] vector ode_bdf__(T f, vector y0, real t0, array[] real ts) {
  return solve_ode__("ode_bdf", f, y0, t0, ts, 1e-10, 1e-10, 1e8);
}

array[] vector ode_bdf_tol__(T f, vector y0, real t0, array[] real ts, real rel_tol, real abs_tol, real max_steps) {
  return solve_ode__("ode_bdf", f, y0, t0, ts, rel_tol, abs_tol, max_steps);
}

// The gradient comes from forward sensitivities, at the tightest of the tolerances.
array[] vector ode_adjoint_tol_ctl__(T f, vector y0, real t0, array[] real ts, real rel_tol_forward,
                                     vector abs_tol_forward, real rel_tol_backward, vector abs_tol_backward,
                                     real rel_tol_quadrature, real abs_tol_quadrature, int max_steps,
                                     int steps_between_checkpoints, int interpolation, int solver_forward,
                                     int solver_backward) {
  require_same_size__(size(abs_tol_forward), "the size of the forward tolerance", size(y0), "that of the state");
  require_same_size__(size(abs_tol_backward), "the size of the backward tolerance", size(y0), "that of the state");
  require__(interpolation == 1 || interpolation == 2, "the interpolation is ", interpolation,
            ", but must be 1 (Hermite) or 2 (polynomial)");
  require_multistep_method__(solver_forward);
  require_multistep_method__(solver_backward);
  check_positive__(steps_between_checkpoints, "the number of steps between checkpoints");
  vector[3] relative = [rel_tol_forward, rel_tol_backward, rel_tol_quadrature]';
  auto absolute = append_row(append_row(abs_tol_forward, abs_tol_backward), abs_tol_quadrature);
  check_each_positive_finite__(relative, "a relative tolerance");
  check_each_positive_finite__(absolute, "an absolute tolerance");
  if (solver_forward == 1) return solve_ode__("ode_adams", f, y0, t0, ts, min(relative), min(absolute), max_steps);
  return solve_ode__("ode_bdf", f, y0, t0, ts, min(relative), min(absolute), max_steps);
}

void require_multistep_method__(int solver) {
  require__(solver == 1 || solver == 2, "a solver is ", solver, ", but must be 1 (Adams) or 2 (BDF)");
}

array[] vector dae__(T f, vector y0, vector slope0, real t0, array[] real ts) {
  return dae_tol__(f, y0, slope0, t0, ts, 1e-10, 1e-10, 1e8);
}

array[] vector dae_tol__(T f, vector y0, vector slope0, real t0, array[] real ts, real rel_tol, real abs_tol,
                         real max_steps) {
  require_same_size__(size(y0), "the size of the initial state", size(slope0), "that of its derivative");
  return trajectory__("dae", "dae", f, y0, slope0, t0, ts, rel_tol, abs_tol, max_steps);
}

// The older interface, with arrays for states.

array[,] real states_as_arrays__(array[] vector y) { return array_of__(size(y), k, to_array_1d(y[k])); }

array[,] real integrate_ode__(T f, array[] real y0, real t0, array[] real ts) {
  return integrate_ode_rk45__(f, y0, t0, ts);
}

array[,] real integrate_ode_rk45__(T f, array[] real y0, real t0, array[] real ts) {
  return states_as_arrays__(ode_rk45__(f, to_vector(y0), t0, ts));
}

array[,] real integrate_ode_rk45__(T f, array[] real y0, real t0, array[] real ts, real rel_tol, real abs_tol,
                                   real max_steps) {
  return states_as_arrays__(ode_rk45_tol__(f, to_vector(y0), t0, ts, rel_tol, abs_tol, max_steps));
}

array[,] real integrate_ode_adams__(T f, array[] real y0, real t0, array[] real ts) {
  return states_as_arrays__(ode_adams__(f, to_vector(y0), t0, ts));
}

array[,] real integrate_ode_adams__(T f, array[] real y0, real t0, array[] real ts, real rel_tol, real abs_tol,
                                    real max_steps) {
  return states_as_arrays__(ode_adams_tol__(f, to_vector(y0), t0, ts, rel_tol, abs_tol, max_steps));
}

array[,] real integrate_ode_bdf__(T f, array[] real y0, real t0, array[] real ts) {
  return states_as_arrays__(ode_bdf__(f, to_vector(y0), t0, ts));
}

array[,] real integrate_ode_bdf__(T f, array[] real y0, real t0, array[] real ts, real rel_tol, real abs_tol,
                                  real max_steps) {
  return states_as_arrays__(ode_bdf_tol__(f, to_vector(y0), t0, ts, rel_tol, abs_tol, max_steps));
}
