// Integrals in one dimension. f is closed over the call's other arguments.

real integral__(string routine, T f, real a, real b, real rel_tol, real abs_tol, int max_levels) {
  auto inputs = append_row(closure_parameters__(f), [a, b]');
  vector[1] integral;
  matrix[size(inputs), 1] sensitivities;
  solver__(routine, f, "integrand", 1, 2, integral, sensitivities, value__(a), value__(b), rel_tol, abs_tol,
           max_levels, is_parameter__(a), is_parameter__(b));
  return with_sensitivities__(integral, sensitivities, inputs)[1];
}

real integrate_1d_double_exponential__(T f, real a, real b) {
  return integrate_1d__(f, a, b, sqrt(machine_precision()));
}

real integrate_1d_double_exponential_tol__(T f, real a, real b, real rel_tol, real abs_tol, int max_refinements) {
  return integral__("double_exponential", f, a, b, rel_tol, abs_tol, max_refinements);
}

real integrate_1d_gauss_kronrod__(T f, real a, real b) {
  return integrate_1d_gauss_kronrod_tol__(f, a, b, sqrt(machine_precision()), 0, 15);
}

real integrate_1d_gauss_kronrod_tol__(T f, real a, real b, real rel_tol, real abs_tol, int max_depth) {
  return integral__("gauss_kronrod", f, a, b, rel_tol, abs_tol, max_depth);
}

real integrate_1d__(T f, real a, real b) { return integrate_1d_double_exponential__(f, a, b); }

real integrate_1d__(T f, real a, real b, real rel_tol) {
  return integrate_1d_double_exponential_tol__(f, a, b, rel_tol, 0, 15);
}
