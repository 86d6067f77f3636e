// From CmdStan's arguments to a run of src/run.
#pragma once

#include "cmdstan/console.hpp"
#include "cmdstan/files.hpp"
#include "run/load.hpp"

namespace stanchion::cmdstan {

// Returns the exit status, or throws Error.
int run_method(const Invocation& invocation, const run::LoadedModel& model, Files& files, Console& console);

}  // namespace stanchion::cmdstan
