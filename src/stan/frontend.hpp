// From a file to a checked program.
#pragma once

#include <filesystem>
#include <vector>

#include "stan/ast.hpp"

namespace stanchion::stan {

// Parses and checks. Removed spellings come back in their present form. Throws Error.
Program load_program(const std::filesystem::path& path, const std::vector<std::filesystem::path>& include_paths = {});
Program load_program(SourceFile file, const std::vector<std::filesystem::path>& include_paths = {});
// Takes all the `files` of a program that was loaded before, and reads nothing from the disk.
Program load_program(std::vector<SourceFile> files);

}  // namespace stanchion::stan
