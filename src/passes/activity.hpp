// Finds the values and buffers that carry a derivative: they depend on an input, and the target depends on them.
#pragma once

#include <vector>

#include "passes/passes.hpp"

namespace stanchion::passes {

// By node id.
std::vector<bool> find_active(const ir::Function& function, const Derivative& derivative);

}  // namespace stanchion::passes
