// From a Stan file and make's variables to a bundle.
#pragma once

#include "cmdstan/bundle.hpp"
#include "cmdstan/make.hpp"
#include "cmdstan/stanc_flags.hpp"
#include "stan/ast.hpp"

namespace stanchion::cmdstan {

// Checks the program that the flags name, and prints its warnings to stderr. Throws Error.
stan::Program check_source(const StancFlags& flags);

// Its options are: name, stancflags, opencl_ids; "true" or "false" for STAN_THREADS, STAN_MPI, STAN_OPENCL and
// STAN_NO_RANGE_CHECKS; and make's STANCHION_ variables, of which STANCHION_DEVICE follows from STAN_OPENCL and the ids
// if it is unset. Throws Error, also for external C++.
Bundle bundle_program(const std::filesystem::path& source, const MakeRequest& request);

}  // namespace stanchion::cmdstan
