// A directory that BridgeStan's clients take for its source tree, and build models in.
#pragma once

#include <filesystem>
#include <span>
#include <string_view>

namespace stanchion::capi {

// The command of `stanchion` to which the directory's Makefile hands over.
inline constexpr std::string_view kMakeCommand = "bridgestan-make";

// Keeps make/local if the directory was laid out before. Throws Error if it holds anything else.
void lay_out(const std::filesystem::path& directory);

// Takes the path of make/bin/make, then its arguments. Returns 0, or throws.
int make(std::span<char* const> arguments);

}  // namespace stanchion::capi
