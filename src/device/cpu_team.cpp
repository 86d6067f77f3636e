#include "device/cpu_team.hpp"

#include <chrono>
#include <system_error>

namespace stanchion::device {
namespace {

// Waking a thread takes longer than a block, so a thread sleeps only after a while. Until then it yields to any other
// that is ready to run.
void wait_while_equal(const std::atomic<int>& variable, int value) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
  while (variable == value && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
  variable.wait(value);
}

}  // namespace

Team::Team(int members) : members_(members) {
  try {
    for (int member = 1; member < members; ++member) threads_.emplace_back([this, member] { stand_by(member); });
  } catch (const std::system_error&) {
  }
}

Team::~Team() {
  stopping_ = true;
  ++round_;
  round_.notify_all();
}

void Team::run(int blocks, const Job& job) {
  job_ = &job;
  blocks_ = blocks;
  unfinished_ = blocks;
  for (int block = 0; block < blocks; ++block) unclaimed_[block].value.store(true, std::memory_order_release);
  ++round_;
  round_.notify_all();
  take_blocks(0);
  for (int left; (left = unfinished_) != 0;) wait_while_equal(unfinished_, left);
}

void Team::stand_by(int member) {
  for (int seen = 0;;) {
    wait_while_equal(round_, seen);
    seen = round_;
    if (stopping_) return;
    take_blocks(member);
  }
}

// Each member starts at its own share, whose data its cache still holds from the last run.
void Team::take_blocks(int member) {
  const int blocks = blocks_;
  for (int k = 0; k < blocks; ++k) {
    const int block = (member * blocks / members_ + k) % blocks;
    std::atomic<bool>& unclaimed = unclaimed_[block].value;
    if (!unclaimed || !unclaimed.exchange(false)) continue;
    (*job_)(block, member);
    if (--unfinished_ == 0) unfinished_.notify_one();
  }
}

}  // namespace stanchion::device
