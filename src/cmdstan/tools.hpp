// The programs of a CmdStan directory. Each takes its arguments, and returns its exit status or throws.
#pragma once

#include <span>
#include <string>

#include "cmdstan/bundle.hpp"

namespace stanchion::cmdstan {

// Clients turn features on by this, so it is not Stanchion's own version.
inline constexpr int kMajorVersion = 2;
inline constexpr int kMinorVersion = 39;

using Words = std::span<const std::string>;

int make(Words words);
int stanc(Words words);
int stansummary(Words words);
int diagnose(Words words);
int run_model(const Bundle& bundle, Words words);

}  // namespace stanchion::cmdstan
