// Code that the workers of one group run together: the first takes the statements, and all share the maps.
#pragma once

#include "codegen/gpu/translator.hpp"

namespace stanchion::codegen::gpu {

// Writes Leader and Team parts, with a barrier after each. `prepare` sets up the translator of each part. `elsewhere`
// has the Accumulates that it intercepts.
void write_team(KernelWriter& writer, std::span<const Part> parts, const std::function<void(Translator&)>& prepare,
                const std::unordered_set<const Node*>& elsewhere = {});

// Adds a kernel of one group for a run of Leader and Team parts of the top block.
void add_team_kernel(Context& context, std::span<const Part> parts);

}  // namespace stanchion::codegen::gpu
