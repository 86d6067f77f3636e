// How far a stage has come, and the time left, as text.
#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "run/observer.hpp"
#include "run/stopwatch.hpp"

namespace stanchion::run {

// Any thread may call any method.
class Progress {
 public:
  explicit Progress(Stage stage);

  void update(int id, int64_t steps, int64_t divergences);
  // The log density of an optimiser, or ADVI's ELBO.
  void set_objective(double value) { objective_.store(value, std::memory_order_relaxed); }

  double seconds() const { return stopwatch_.seconds(); }
  // Lines that fit the width, each with its line end.
  std::string bars(int width) const;
  std::string overview() const;

 private:
  struct alignas(64) Counters {  // A cache line each.
    std::atomic<int64_t> steps = 0;
    std::atomic<int64_t> divergences = 0;
  };
  struct Totals {
    double fraction = 0;
    int64_t divergences = 0;
    bool warming_up = false;
  };

  Totals totals(size_t first, size_t end) const;

  Stage stage_;
  std::vector<Counters> strands_;
  std::atomic<double> objective_ = std::numeric_limits<double>::quiet_NaN();
  Stopwatch stopwatch_;
};

}  // namespace stanchion::run
