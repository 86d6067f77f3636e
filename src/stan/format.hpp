// Lays a program out in one style.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/source.hpp"

namespace stanchion::stan {

struct FormatOptions {
  std::vector<std::filesystem::path> include_paths;
  int width = 80;
  bool modernise = false;  // Rewrites the removed spellings, for which the program must pass the checker.
  bool inline_includes = false;
  bool add_braces = false;
  bool drop_parentheses = false;  // Those that nothing needs.
  bool drop_comments = false;
};

// Only white space changes, unless the options ask for more. Included files are read but left alone. Throws Error.
std::string format_program(SourceFile file, const FormatOptions& options = {});

}  // namespace stanchion::stan
