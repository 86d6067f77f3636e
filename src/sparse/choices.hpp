// What a user can choose by name. Each list of names is in the order of its enumeration.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace stanchion::sparse {

enum class Method : uint8_t { kAuto, kCg, kMinres, kBicgstab, kGmres, kDirect };
inline constexpr std::array kMethodNames{"auto", "cg", "minres", "bicgstab", "gmres", "direct"};

enum class Preconditioning : uint8_t { kAuto, kNone, kJacobi, kChebyshev, kMultigrid };
inline constexpr std::array kPreconditionerNames{"auto", "none", "jacobi", "chebyshev", "multigrid"};

// Mixed is float64 with a float32 preconditioner. Auto is mixed, or float32 on a device without float64.
enum class Precision : uint8_t { kAuto, kMixed, kFloat64, kFloat32 };
inline constexpr std::array kPrecisionNames{"auto", "mixed", "float64", "float32"};

// These throw Error with the names that exist.
Method method_named(std::string_view name);
Preconditioning preconditioning_named(std::string_view name);
Precision precision_named(std::string_view name);

inline std::string_view name_of(Method method) { return kMethodNames.at(static_cast<size_t>(method)); }
inline std::string_view name_of(Preconditioning kind) { return kPreconditionerNames.at(static_cast<size_t>(kind)); }

}  // namespace stanchion::sparse
