// The IR as text, and back.
#pragma once

#include <string>
#include <string_view>

#include "ir/ir.hpp"

namespace stanchion::ir {

std::string_view type_name(Type type);

// Equal for equal functions, whatever their node ids. Has the shapes of Data, but neither contents nor spans.
std::string to_string(const Function& function);
// The function and all that it calls.
std::string to_string_with_callees(const Function& function);

// Adds the functions in the text to the module, node for node, with their ranges. Throws Error.
void parse(std::string_view text, Module& module);

}  // namespace stanchion::ir
