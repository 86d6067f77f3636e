// Facts about this process.
#pragma once

#include <filesystem>

namespace stanchion {

// The real path of the running executable, whatever link or PATH entry led to it.
std::filesystem::path own_program();

}  // namespace stanchion
