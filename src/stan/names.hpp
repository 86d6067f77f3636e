// What the ending of a function's name means.
#pragma once

#include <string>
#include <string_view>

namespace stanchion::stan {

inline bool is_unnormalised(std::string_view name) { return name.ends_with("_lupdf") || name.ends_with("_lupmf"); }

// The name under which a function is defined: normal_lpdf for normal_lupdf.
inline std::string defined_name(std::string_view name) {
  std::string defined(name);
  if (is_unnormalised(name)) defined.erase(defined.size() - 4, 1);
  return defined;
}

inline bool is_density(std::string_view name) {
  return name.ends_with("_lpdf") || name.ends_with("_lpmf") || is_unnormalised(name);
}

// Whether a call has a bar after its first argument.
inline bool is_conditional(std::string_view name) {
  return is_density(name) || name.ends_with("_cdf") || name.ends_with("_lcdf") || name.ends_with("_lccdf");
}

}  // namespace stanchion::stan
