// A Host part as a function of its own.
#pragma once

#include "codegen/gpu/writer.hpp"

namespace stanchion::codegen::gpu {

HostSegment make_host_segment(const Context& context, std::span<Node* const> statements);

}  // namespace stanchion::codegen::gpu
