// What the operating system says of how this process was started.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace stanchion {

// The command line, without the program.
std::vector<std::string> own_arguments();

// Whether the parent process was started with this variable. False if that cannot be read.
bool parent_has_variable(std::string_view name);

// The numbers of the processors that this process may run on.
std::vector<int> allowed_cores();

// That of the program or shared library that holds this code.
std::filesystem::path code_folder();

// Does for an InterruptGuard what a first signal would, when that went to another process of the same launch.
void request_interrupt();

}  // namespace stanchion
