// Facts about this process.
#pragma once

#include <filesystem>

namespace stanchion {

// The real path of the running executable, whatever link or PATH entry led to it.
std::filesystem::path own_program();

// The real path of the file that holds the engine: libstanchion, or a program that is linked statically.
std::filesystem::path own_code_file();

}  // namespace stanchion
