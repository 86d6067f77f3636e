// The whole of the `stanchion` command.
#pragma once

namespace stanchion::cli {

// Reports every failure itself, and returns the exit status.
int run_command_line(int argc, char** argv);

}  // namespace stanchion::cli
