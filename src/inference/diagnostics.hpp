// Summaries of draws, as in Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021, arXiv:1903.08008).
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

namespace stanchion::inference {

// What cannot be estimated, as from constant, non-finite or too few draws, is NaN.
struct Summary {
  static constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();
  static constexpr std::array<double, 3> kLevels = {0.05, 0.5, 0.95};

  double mean = kUnknown;
  double sd = kUnknown;
  double mcse = kUnknown;  // Of the mean.
  std::array<double, 3> quantiles = {kUnknown, kUnknown, kUnknown};
  double ess_bulk = kUnknown;
  double ess_tail = kUnknown;
  double rhat = kUnknown;
};

// Keeps its tables and scratch space from one variable to the next.
class Summarizer {
 public:
  Summarizer(size_t chains, size_t draws_per_chain);

  // Takes one chain after another.
  Summary summarize(std::span<const double> draws);

 private:
  struct Ranked {
    double value;
    int64_t place;  // In series_, or -1 for the middle draw of a chain of odd length.
  };
  struct Variances {
    double within;
    double total;
    double rhat() const;
  };

  void score_ranks(std::span<const Ranked> sorted);
  void fold();
  Variances centre_series();
  double effective_size(Variances variances);

  size_t length_;
  size_t half_;
  std::vector<double> normal_scores_;  // By twice the rank, counted from 0, as ties have half ranks.
  std::vector<double> series_;         // Each half of each chain in turn.
  std::vector<double> means_;
  std::vector<Ranked> sorted_;
  std::vector<Ranked> folded_;
};

}  // namespace stanchion::inference
