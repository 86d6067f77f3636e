// Turns what running code exports into data.
#pragma once

#include "ir/runtime.hpp"

namespace stanchion::ir {

DataArray to_data(const Operand& operand, const std::string& name);

}  // namespace stanchion::ir
