// Matches the contents of a file to a declaration.
#pragma once

#include "io/data.hpp"
#include "stan/lower/layout.hpp"
#include "stan/lower/lowering.hpp"

namespace stanchion::stan::lower {

// Moves the variable from `values` into the module. `source` names the file's role in messages. Throws Error.
Constant read_variable(io::Data& values, const std::string& name, const Layout& layout, SourceSpan declaration,
                       std::string_view source, ir::Module& module);

bool mentions(const io::Data& values, const std::string& name);
// An entry whose name differs from this one only in case.
std::optional<std::string> in_other_case(const io::Data& values, std::string_view name);

}  // namespace stanchion::stan::lower
