// Small executables that hand over to this installation of Stanchion.
#pragma once

#include "cmdstan/bundle.hpp"

namespace stanchion::cmdstan {

// Running `PATH ARGS` then runs `stanchion COMMAND PATH ARGS`, which can read the bundle from PATH.
void write_launcher(const std::filesystem::path& path, std::string_view command, const Bundle& bundle);

// base/launcher.c, compiled.
std::string_view launcher_image();

}  // namespace stanchion::cmdstan
