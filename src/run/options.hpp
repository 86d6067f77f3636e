// The options that all methods have.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/data.hpp"
#include "model/model.hpp"

namespace stanchion::run {

// Initial values or a metric.
struct Values {
  std::string file;  // Only a name for messages if there are `data`.
  std::optional<io::Data> data;
};

struct RunOptions {
  uint64_t seed = 0;
  // Chains and paths count from here. What one draws depends on the seed and its id, and not on the others.
  int first_id = 1;
  // None, one for all chains or paths, or one for each. They may leave parameters out, which then start at random.
  std::vector<Values> initial_values;
  std::vector<std::string> keep;  // Variables or columns; empty for all.
  // The run fills in `chains`, `evaluations` and `threads`, and passes the rest on.
  model::DeviceRequest placement;
  int threads = 0;  // In all; 0 for one on each core.

  int thread_count() const;
  // For so many `batches` of at most `batch` points, while `strands` such as chains share the threads.
  model::DeviceRequest request(int batch, double batches, int strands) const;
};

// Fits 31 bits, as R's integers do.
uint64_t random_seed();

}  // namespace stanchion::run
