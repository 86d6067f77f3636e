// The conventions for functions that are called at run time rather than inlined. Their bound arguments come packed in
// three arrays: the reals that have derivatives, the other reals, and the ints.
#pragma once

#include <string_view>

#include "ir/runtime.hpp"

namespace stanchion::ir {

// A solver's system has the arguments (x, the three arrays, out). Under its name with this suffix, the passes make a
// function with one more argument, whose column j gets the gradient of out[j] in x and the first array.
inline constexpr std::string_view kJacobianSuffix = ".jacobian";
inline constexpr int kSystemOutput = 4;

// A recursive function takes the three arrays, and exports its result packed the same way. Its twin with this suffix
// also takes the adjoint of the result's first array, and the passes differentiate it.
inline constexpr std::string_view kAdjointSuffix = ".adjoint";
inline constexpr int kSeedArgument = 3;
inline constexpr int kGradientArgument = 4;
inline constexpr int kTargetArgument = 5;

inline constexpr int kMaxCallDepth = 2000;

// "call" (sizes of the result; three arrays) runs its callee, and "fetch" (three arrays; sizes) then gets the result.
// "call_adjoint" (gradient; three arrays, seed) runs the twin.
void add_call_routines(HostFunctions& host);

}  // namespace stanchion::ir
