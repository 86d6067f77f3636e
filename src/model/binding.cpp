#include "model/binding.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ir/external.hpp"
#include "model/execution.hpp"
#include "stan/lower/external.hpp"

namespace stanchion::model {

ir::HostFunctions bind_externals(const stan::Program& program, const Externals& externals) {
  ir::HostFunctions host = host_functions();
  for (const auto& [name, external] : externals) {
    bool declared = false;
    SourceSpan defined;
    for (const auto& function : program.functions) {
      if (function->name != name) continue;
      if (function->body) {
        defined = function->span;
      } else {
        stan::lower::check_binding(*function, *external);
        declared = true;
      }
    }
    if (!declared) {
      throw Error(defined, fmt::format("'{}' cannot be bound, as {}", name,
                                       defined.file ? "it has a body" : "the functions block does not declare it"));
    }
    ir::add_external(host, name, external);
  }
  return host;
}

void require_bound(const stan::Program& program, const Externals& externals) {
  for (const auto& function : program.functions) {
    if (function->body || std::ranges::contains(externals, function->name, &Externals::value_type::first)) continue;
    throw Error(function->span,
                fmt::format("'{}' is declared but never defined; give it a body, or bind it", function->name));
  }
}

}  // namespace stanchion::model
