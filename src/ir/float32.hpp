// A GPU kernel may compute in float32. Every Real in it, in its memory and in its callees then has 32 bits, which
// ToBits and FromBits take for the upper half of an Int. Its name says so.
#pragma once

#include <string>
#include <string_view>

#include "ir/ir.hpp"

namespace stanchion::ir {

inline constexpr std::string_view kFloat32Suffix = "_float32";

inline bool is_float32(const Function& kernel) { return kernel.name.ends_with(kFloat32Suffix); }

// The library's NAME_float32__ stands in for its NAME_kernel__ there. Empty for other names.
inline std::string float32_name(std::string name) {
  constexpr std::string_view kKernel = "_kernel__";
  const size_t place = name.rfind(kKernel);
  return place == std::string::npos ? "" : name.replace(place, kKernel.size(), "_float32__");
}

// The function that a Call runs.
inline const Function& callee_of(const Module& module, const Node* call, bool float32) {
  const auto counterpart = float32 ? module.functions.find(float32_name(call->name)) : module.functions.end();
  return counterpart != module.functions.end() ? *counterpart->second : module.function(call->name);
}

}  // namespace stanchion::ir
