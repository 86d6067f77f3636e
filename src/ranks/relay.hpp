// Brings the messages and progress of all ranks' chains to the leader's observer, and stops all when one fails.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "ranks/group.hpp"
#include "run/observer.hpp"

namespace stanchion::ranks {

class Relay : public run::Observer {
 public:
  // Only the leader's `user` is called. `meet` must return when all ranks have called it, or throw on all of them.
  Relay(Group& group, run::Observer& user, std::vector<int> all_ids, std::function<void()> meet);

  // Until now, the ranks have all printed the same.
  void model_loaded() { loaded_ = true; }
  // Returns when all ranks' chains have ended. From begin_stage() until then, the group is the relay's alone.
  // False, on all ranks, if the chains never began.
  bool finish(bool failed);

  void message(run::Topic topic, std::string_view text) override;
  void print(std::string_view line) override;
  void begin_stage(const run::Stage& stage) override;
  void advance(int id, int64_t steps, int64_t divergences) override;
  bool cancelled() const override;

 private:
  struct alignas(64) Counters {
    std::atomic<int64_t> steps = 0;
    std::atomic<int64_t> divergences = 0;
  };

  void queue(std::string line);
  // One exchange among all ranks. False once all have finished.
  bool exchange();
  std::string show(const std::vector<std::string>& reports);

  Group& group_;
  run::Observer& user_;
  std::vector<int> all_ids_, own_ids_;
  std::function<void()> meet_;
  std::vector<Counters> counters_;
  bool loaded_ = false;
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;
  std::condition_variable finishing_;
  bool finished_ = false;
  std::vector<std::string> lines_;
  std::exception_ptr broken_;
  std::jthread thread_;
};

}  // namespace stanchion::ranks
