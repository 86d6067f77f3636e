#include "sparse/choices.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "base/error.hpp"

namespace stanchion::sparse {
namespace {

int index_of(std::string_view name, std::span<const char* const> names, std::string_view kind) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) throw Error(fmt::format("there is no {} '{}': use {}", kind, name, fmt::join(names, ", ")));
  return static_cast<int>(found - names.begin());
}

}  // namespace

Method method_named(std::string_view name) { return static_cast<Method>(index_of(name, kMethodNames, "method")); }

Preconditioning preconditioning_named(std::string_view name) {
  return static_cast<Preconditioning>(index_of(name, kPreconditionerNames, "preconditioner"));
}

Precision precision_named(std::string_view name) {
  return static_cast<Precision>(index_of(name, kPrecisionNames, "precision"));
}

}  // namespace stanchion::sparse
