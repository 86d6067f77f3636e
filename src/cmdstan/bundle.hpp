// A program with its includes and options, packed at the end of a built file. Clients copy and rename that file, and
// delete the source.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/source.hpp"

namespace stanchion::cmdstan {

struct Bundle {
  std::map<std::string, std::string, std::less<>> options;
  std::vector<SourceFile> files;  // For stan::load_program.

  std::string option(std::string_view name) const;  // Empty if absent.
};

// Writes an executable or a shared library: `image`, and then the bundle, which the system's loader ignores.
void write_bundled(const std::filesystem::path& path, std::string_view image, const Bundle& bundle);

// Throws Error if the file has no bundle.
Bundle read_bundle(const std::filesystem::path& path);

}  // namespace stanchion::cmdstan
