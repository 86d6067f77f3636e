#include "run/options.hpp"

#include <algorithm>
#include <random>

#include "base/system.hpp"

namespace stanchion::run {

int RunOptions::thread_count() const { return threads > 0 ? threads : core_count(); }

model::DeviceRequest RunOptions::request(int batch, double batches, int strands) const {
  model::DeviceRequest result = placement;
  result.chains = batch;
  result.evaluations = batches;
  result.threads = std::max(thread_count() / strands, 1);
  return result;
}

uint64_t random_seed() { return std::random_device()() >> 1; }

}  // namespace stanchion::run
