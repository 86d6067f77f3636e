// The embedded Laplace approximation. The last operands of each routine are the covariance matrix, the block size,
// the initial guess, the tolerance, the most steps, the most halvings of a step, and the likelihood's three arrays.
#pragma once

#include "solvers/solver.hpp"

namespace stanchion::solvers {

// Writes the log marginal density and, unless the second operand is empty, its gradients in the covariance matrix
// and in the likelihood's parameters.
std::unique_ptr<Solver> make_laplace_density();
// Writes the mode and the covariance of the approximation.
std::unique_ptr<Solver> make_laplace_posterior();
// Turns standard normal draws into a draw of the latent vector.
std::unique_ptr<Solver> make_laplace_draw();

}  // namespace stanchion::solvers
