// Choosing among the functions of one name.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "stan/ast.hpp"

namespace stanchion::stan {

// How the calls of a body on single elements make up a call on containers.
enum class Mapping : uint8_t {
  None,
  Elementwise,  // A container shaped like the mapped arguments.
  Sum,          // _lpdf, _lpmf, _lcdf, _lccdf
  Product,      // _cdf
  Array,        // _rng
};

struct Match {
  const FunctionDefinition* function = nullptr;
  Type result;                      // Of the whole call.
  Mapping mapping = Mapping::None;  // None when no argument is mapped.
  // For each argument: whether the body sees one element of it at a time (under Elementwise a scalar, otherwise the
  // result of one index), and the type to which what the body sees is promoted.
  std::vector<bool> mapped;
  std::vector<Type> parameters;
  int promotions = 0;
};

// The candidate that needs the fewest promotions; nothing if none fits.
std::optional<Match> best_match(std::span<const FunctionDefinition* const> candidates, std::span<const Type> arguments);

// The library's definitions under a name. A name in _lupdf or _lupmf finds those in _lpdf or _lpmf.
std::span<const FunctionDefinition* const> library_functions(std::string_view name);

// Every name that the library defines, sorted.
std::vector<std::string_view> library_names();

}  // namespace stanchion::stan
