// Roots of systems of equations. f is closed over the call's other arguments.

vector find_root__(string routine, T f, vector guess, real step_tol, real f_tol, real max_steps) {
  require_not_empty__(guess, "the initial guess");
  auto p = closure_parameters__(f);
  vector[size(guess)] root;
  matrix[size(p), size(guess)] sensitivities;
  solver__(routine, f, "algebra", size(guess), 2, root, sensitivities, value__(guess), step_tol, f_tol, max_steps);
  return with_sensitivities__(root, sensitivities, p);
}

vector solve_newton__(T f, vector guess) { return solve_newton_tol__(f, guess, 1e-3, 1e-6, 200); }

vector solve_newton_tol__(T f, vector guess, real scaling_step, real f_tol, real max_steps) {
  return find_root__("solve_newton", f, guess, scaling_step, f_tol, max_steps);
}

vector solve_powell__(T f, vector guess) { return solve_powell_tol__(f, guess, 1e-10, 1e-6, 200); }

vector solve_powell_tol__(T f, vector guess, real rel_tol, real f_tol, real max_steps) {
  return find_root__("solve_powell", f, guess, rel_tol, f_tol, max_steps);
}

vector algebra_solver__(T f, vector guess) { return solve_powell_tol__(f, guess, 1e-10, 1e-6, 1000); }

vector algebra_solver__(T f, vector guess, real rel_tol, real f_tol, real max_steps) {
  return solve_powell_tol__(f, guess, rel_tol, f_tol, max_steps);
}

vector algebra_solver_newton__(T f, vector guess) { return solve_newton__(f, guess); }

vector algebra_solver_newton__(T f, vector guess, real scaling_step, real f_tol, real max_steps) {
  return solve_newton_tol__(f, guess, scaling_step, f_tol, max_steps);
}
