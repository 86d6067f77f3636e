// Shows how far the chains have come: bars on a terminal, and otherwise a plain line now and then.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "run/console.hpp"

namespace stanchion::run {

// Draws from a thread of its own for as long as it lives, so that a chain pays one store for each iteration.
class Progress {
 public:
  // `resumed` counts the iterations, in all chains, that an earlier run did.
  Progress(Console& console, int chains, int64_t warmup, int64_t draws, int64_t resumed = 0);

  // Chains count from 1. Divergences are those after warm-up.
  void update(int chain, int64_t iterations, int64_t divergences);

 private:
  struct alignas(64) Counters {  // A cache line each.
    std::atomic<int64_t> iterations = 0;
    std::atomic<int64_t> divergences = 0;
  };
  struct Totals {
    double fraction = 0;
    int64_t divergences = 0;
    bool warming_up = false;
  };

  void show_until(const std::stop_token& stop);
  Totals totals(size_t first, size_t end) const;
  std::string bars(int width) const;
  std::string overview() const;

  Console& console_;
  int64_t warmup_;
  int64_t iterations_;
  double resumed_fraction_;
  std::vector<Counters> chains_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::jthread thread_;  // Last, so that it stops first.
};

}  // namespace stanchion::run
