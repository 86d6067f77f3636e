#include "ranks/seats.hpp"

#include <gtest/gtest.h>

namespace stanchion::ranks {
namespace {

// Three ranks that share twelve cores, and on another machine two that are bound to their own.
std::vector<Seat> two_machines() {
  const std::vector<int> all{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  return {{0, 0, "a", all}, {1, 0, "a", all}, {2, 0, "a", all}, {3, 3, "b", {0, 1, 2}}, {4, 3, "b", {3}}};
}

std::vector<int> for_each_seat(const std::vector<Seat>& seats, int (*property)(std::span<const Seat>, size_t)) {
  std::vector<int> values;
  for (size_t seat = 0; seat < seats.size(); ++seat) values.push_back(property(seats, seat));
  return values;
}

TEST(Seats, CountFromZeroOnEachMachine) {
  EXPECT_EQ(for_each_seat(two_machines(), local_rank), (std::vector{0, 1, 2, 0, 1}));
}

TEST(Seats, ShareOnlyTheCoresThatTheyHaveInCommon) {
  EXPECT_EQ(for_each_seat(two_machines(), core_share), (std::vector{4, 4, 4, 3, 1}));
  EXPECT_EQ(for_each_seat({{0, 0, "a", {5}}, {1, 0, "a", {5}}}, core_share), (std::vector{1, 1}));
}

TEST(Seats, FewChainsGoToAllMachinesAndTakeTheIdleRanksCores) {
  const std::vector<Seat> chosen = spread_seats(two_machines(), 3);
  std::vector<int> ranks;
  for (const Seat& seat : chosen) ranks.push_back(seat.rank);
  EXPECT_EQ(ranks, (std::vector{0, 3, 1}));
  EXPECT_EQ(for_each_seat(chosen, core_share), (std::vector{6, 3, 6}));
  EXPECT_EQ(spread_seats(two_machines(), 9).size(), 5);
}

}  // namespace
}  // namespace stanchion::ranks
