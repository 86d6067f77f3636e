// Chains spread over ranks, each of which writes its own files in one folder.
#pragma once

#include "ranks/group.hpp"
#include "run/folder.hpp"

namespace stanchion::ranks {

struct ChainFit {
  const run::Inputs& inputs;
  const run::SampleOptions& options;  // The leader's seed holds.
  const run::FolderOptions& folder;
};

// Called by all members of a group that has no more of them than there are chains. Only the leader has a
// folder, and only its observer is used. All throw SharedError or run::Interrupted if any does not finish.
void sample_chains(Group& group, const ChainFit& fit, run::ChainFolder* folder, run::Observer& observer);

}  // namespace stanchion::ranks
