// --shard. The leader runs any method as one process would, with a gradient that all ranks evaluate together. The
// others only serve it, so none can fall out of step.
#pragma once

#include "ranks/group.hpp"
#include "run/load.hpp"

namespace stanchion::ranks {

// For the leader. `threads` is for each rank, or 0 for its share of the cores. The group must outlive the model.
std::unique_ptr<run::LoadedModel> load_sharded(Group& group, const run::Inputs& inputs, uint64_t seed, int threads,
                                               run::Observer& observer);

// For the others. Returns when the leader broadcasts an empty message.
void serve_shard(Group& group);

// Throws Error unless the model comes from the same program and data as the leader's.
void require_same_inputs(Group& group, const run::LoadedModel& model);

}  // namespace stanchion::ranks
