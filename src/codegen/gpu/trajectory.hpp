// The sampler's loops over coordinates as kernels, for vectors that stay on the device.
//
// All chains' vectors lie one after another in one storage. Each lane has a command, which names vectors by their
// number there, so any lane can serve any chain.
#pragma once

#include "codegen/gpu/plan.hpp"

namespace stanchion::codegen::gpu {

inline constexpr int kMostJoins = 32;

// Each join of two segments names the momenta at the ends of both, their sums, and where the sum of those goes.
enum JoinWord : uint8_t {
  kEarlierFirst,
  kEarlierLast,
  kEarlierSum,
  kLaterFirst,
  kLaterLast,
  kLaterSum,
  kSum,
  kJoinWords
};

enum CommandWord : uint8_t {
  kActive,  // A spare lane computes the gradient at the point of its command, and changes no vector.
  kVector,  // To write, read or draw.
  kKeyLow,
  kKeyHigh,
  kDeviation,
  kFromPosition,
  kFromMomentum,
  kFromGradient,
  kToPosition,
  kToMomentum,
  kToGradient,
  kScale,
  kStepSize,
  kJoins,
  kJoinsOfAnyLane,  // The most in the batch.
  kFirstJoin,
};
inline constexpr int kCommandWords = kFirstJoin + kMostJoins * kJoinWords;

// A lane's results are the OutputWords, the sum of the new momentum's squares, and then for each join the products
// that are all positive unless it makes a U-turn.
inline constexpr int kSquares = kOutputWords;
inline constexpr int kFirstProduct = kSquares + 1;
inline constexpr int kProductsOfJoin = 6;

// Fills in Plan::trajectories, with `vectors` for each of the target's chains. The plan has no host segment.
void add_trajectories(Plan& plan, ir::Module& module, const Target& target, int vectors);

}  // namespace stanchion::codegen::gpu
