// From a file to a checked program.
#pragma once

#include <filesystem>
#include <vector>

#include "stan/ast.hpp"

namespace stanchion::stan {

// A function may lack a body if it is going to be bound to an object of the host.
enum class Bodies : uint8_t { kRequired, kOptional };

// Parses and checks. Removed spellings come back in their present form. Throws Error.
Program load_program(const std::filesystem::path& path, const std::vector<std::filesystem::path>& include_paths = {});
Program load_program(SourceFile file, const std::vector<std::filesystem::path>& include_paths = {},
                     Bodies bodies = Bodies::kRequired);
// Takes all the `files` of a program that was loaded before, and reads nothing from the disk.
Program load_program(std::vector<SourceFile> files, Bodies bodies = Bodies::kRequired);

}  // namespace stanchion::stan
