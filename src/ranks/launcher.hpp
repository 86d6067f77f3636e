// Tells from the environment whether an MPI launcher started this process, before MPI is loaded.
#pragma once

#include <span>
#include <string>

namespace stanchion::ranks {

struct Launch {
  int size = 1;  // The ranks that were started.
  // Whether they may be taken to run this command too. If a script or a program of the user's stands in between,
  // others may run something else or nothing, and to wait for them would hang.
  bool together = false;
  bool is_first = true;
};

// `arguments` are the command line without the program. STANCHION_MPI=0 or 1 settles `together`. Throws Error for any
// other value.
Launch find_launch(std::span<const std::string> arguments);

}  // namespace stanchion::ranks
