// Refuses work that cannot fit, before the system has to kill the process for it.
#pragma once

#include <string_view>

#include "base/source.hpp"

namespace stanchion {

// Throws Error if `bytes` are more than the machine has, with its swap, or than this process is allowed. `what` is the
// subject of "would take".
void require_memory(double bytes, std::string_view what, SourceSpan span = {});

}  // namespace stanchion
