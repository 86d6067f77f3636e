// A directory that cmdstanpy, cmdstanr and brms take for CmdStan.
#pragma once

#include <filesystem>
#include <span>
#include <string_view>

namespace stanchion::cmdstan {

// The command of `stanchion` to which the directory's tools and built models hand over.
inline constexpr std::string_view kToolCommand = "cmdstan-tool";

// Prints the full path. Keeps make/local if the directory was laid out before. Throws Error if it holds anything else.
void lay_out(const std::filesystem::path& directory);

// Takes the path of a tool or a built model, then its arguments. Returns the exit status, and throws nothing.
int run_tool(std::span<char* const> arguments);

}  // namespace stanchion::cmdstan
