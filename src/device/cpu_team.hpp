// Threads that stand by to share the blocks of a loop with their owner.
#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <thread>
#include <vector>

#include "codegen/cpu/abi.hpp"

namespace stanchion::device {

class Team {
 public:
  // Must not throw. The owner is member 0.
  using Job = std::function<void(int block, int member)>;

  // Makes do with fewer members if the system refuses a thread.
  explicit Team(int members);
  ~Team();

  // Runs each block once, and returns when all are done. Never waits for a member that has not taken a block.
  void run(int blocks, const Job& job);

 private:
  void stand_by(int member);
  void take_blocks(int member);

  struct alignas(64) Flag {
    std::atomic<bool> value = false;
  };

  const int members_;
  const Job* job_ = nullptr;
  std::atomic<int> blocks_ = 0;
  std::atomic<bool> stopping_ = false;
  std::atomic<int> round_ = 0;
  alignas(64) std::atomic<int> unfinished_ = 0;
  std::array<Flag, codegen::cpu::kMostBlocks> unclaimed_;
  std::vector<std::jthread> threads_;
};

}  // namespace stanchion::device
