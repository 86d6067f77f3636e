// The CSV files that stansummary and diagnose are given.
#pragma once

#include "cmdstan/tools.hpp"
#include "run/draws.hpp"

namespace stanchion::cmdstan {

// Throws Error if there are none, or they differ in their columns.
run::Draws read_chains(Words paths);

}  // namespace stanchion::cmdstan
