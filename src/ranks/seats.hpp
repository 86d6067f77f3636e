// Shares out chains, cores and GPUs by where the ranks are.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace stanchion::ranks {

struct Seat {
  int rank = 0;     // As the launcher counts.
  int machine = 0;  // The same for the ranks of one machine.
  std::string host;
  std::vector<int> cores;  // Those that it may run on.
};

// Its number among the seats of its machine.
int local_rank(std::span<const Seat> seats, size_t seat);

// Each core counts for the seats that may run on it, in equal parts. At least 1.
int core_share(std::span<const Seat> seats, size_t seat);

// At most `count` of them, taken from the machines in turn. The first stays first.
std::vector<Seat> spread_seats(std::span<const Seat> seats, size_t count);

// "rank 2 on node7"
std::string describe(const Seat& seat);

}  // namespace stanchion::ranks
