// Copies a finished kernel, for changes that suit it to a device's limits.
#pragma once

#include "codegen/gpu/shapes.hpp"
#include "ir/builder.hpp"

namespace stanchion::codegen::gpu {

// `replace` sees each node first, and returns whether it has dealt with it. The rest keep the ranges that the kernel's
// writer gave them.
using Replacement = std::function<bool(Node* node, ir::Builder& b, ir::Cloner& copy)>;
std::shared_ptr<ir::Function> rewrite_kernel(const ir::Function& kernel, std::string name, const Replacement& replace);

}  // namespace stanchion::codegen::gpu
