// Binds a program's functions without a body.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "ir/runtime.hpp"
#include "stan/ast.hpp"

namespace stanchion::model {

using Externals = std::vector<std::pair<std::string, std::shared_ptr<const ir::External>>>;

// The library's host functions, and these. Throws Error if one has no declaration, or does not fit it.
ir::HostFunctions bind_externals(const stan::Program& program, const Externals& externals);

// Throws Error for the first function that has neither a body nor a binding.
void require_bound(const stan::Program& program, const Externals& externals);

}  // namespace stanchion::model
