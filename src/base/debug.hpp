// Switches for people who work on the compiler. docs/architecture.md lists them.
#pragma once

#include <string_view>

namespace stanchion {

// Whether the comma-separated list in STANCHION_DUMP has this word.
bool dump_requested(std::string_view word);

}  // namespace stanchion
