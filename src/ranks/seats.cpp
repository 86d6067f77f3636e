#include "ranks/seats.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

namespace stanchion::ranks {

int local_rank(std::span<const Seat> seats, size_t seat) {
  return static_cast<int>(std::ranges::count(seats.first(seat), seats[seat].machine, &Seat::machine));
}

int core_share(std::span<const Seat> seats, size_t seat) {
  std::map<int, int> users;
  for (const Seat& other : seats) {
    for (const int core : other.cores) users[core] += other.machine == seats[seat].machine ? 1 : 0;
  }
  double share = 1e-9;  // Thirds must add up.
  for (const int core : seats[seat].cores) share += 1.0 / users[core];
  return std::max(static_cast<int>(share), 1);
}

std::vector<Seat> spread_seats(std::span<const Seat> seats, size_t count) {
  std::map<int, int> taken;
  std::vector<std::pair<int, size_t>> turns;
  for (size_t seat = 0; seat < seats.size(); ++seat) turns.emplace_back(taken[seats[seat].machine]++, seat);
  std::ranges::sort(turns);
  turns.resize(std::min(count, turns.size()));
  std::vector<Seat> chosen;
  for (const auto& [turn, seat] : turns) chosen.push_back(seats[seat]);
  return chosen;
}

std::string describe(const Seat& seat) { return fmt::format("rank {} on {}", seat.rank, seat.host); }

}  // namespace stanchion::ranks
