// One command, and the ranks that run it together if an MPI launcher started several.
#pragma once

#include <functional>

#include "ranks/chains.hpp"

namespace stanchion::ranks {

// The other ranks, if there are any, as the leader sees them.
class Job {
 public:
  explicit Job(Group* world = nullptr, bool shard = false) : world_(world), shard_(shard) {}

  // Its gradient is sharded if the job is. `threads` is the user's option.
  std::unique_ptr<run::LoadedModel> load(const run::Inputs& inputs, uint64_t seed, int threads,
                                         run::Observer& observer) const;
  // Loads the model and runs its chains, on all ranks. `folder` was made from the fit's options.
  void sample(const ChainFit& fit, run::ChainFolder& folder, run::Observer& observer) const;

 private:
  Group* world_;
  bool shard_;
};

// Calls `command` on the leader, or on each process that is on its own. The other ranks evaluate shards, or run their
// share of `chains`, or wait. They end well whatever happens to the run, as the leader speaks for them, and then throws
// Reported.
void run_job(bool shard, const std::function<void(const Job&)>& command, const ChainFit* chains = nullptr);

}  // namespace stanchion::ranks
