// The conventions for the log likelihood of a Laplace approximation. It takes the latent vector and then the three
// arrays of calls.hpp. The passes make its derivatives, under its name with a suffix.
#pragma once

#include <cstdint>
#include <string_view>

namespace stanchion::ir::likelihood {

// Fills the arguments up to kLatentGradient1. It has no gradient in the parameters.
inline constexpr std::string_view kSecondSuffix = ".second";
// Fills them all.
inline constexpr std::string_view kThirdSuffix = ".third";

// A gradient whose name ends in 1 or 12 is differentiated along those directions of the latent vector.
enum Argument : uint8_t {
  kLatent,
  kParameters,
  kReals,
  kInts,
  kValue,
  kLatentGradient,
  kDirection1,
  kLatentGradient1,
  kParameterGradient,
  kParameterGradient1,
  kDirection2,
  kLatentGradient12,
  kParameterGradient12,
  kArgumentCount,
};

}  // namespace stanchion::ir::likelihood
