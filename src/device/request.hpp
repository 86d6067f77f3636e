// What a run asks of a device.
#pragma once

#include <cstdint>
#include <string>

namespace stanchion::device {

enum class Precision : uint8_t { kFloat64, kMixed };

struct Request {
  std::string device = "auto";  // auto, cpu, cuda[:N,...], opencl[:N,...] or opencl:PLATFORM/DEVICE
  int chains = 4;               // The largest batch.
  double evaluations = 1;       // How many batches are expected, against which `auto` weighs a device's start-up.
  bool require_device = false;  // Fail if a loop over independent rows would stay on the host.
  int threads = 1;              // For each evaluator on the CPU.
  Precision precision = Precision::kFloat64;
  int processes = 1;     // Like this one, that are expected to share the device and the cores.
  int kept_vectors = 0;  // Of a point's size, that each chain of a sampler would keep on the device if it can.
  int shard = 0;         // The gradient is this part, of
  int shards = 1;        // so many whose sum is the whole.
  int local_rank = -1;   // If not negative, chooses one among this machine's GPUs, or among those that `device` lists.
};

}  // namespace stanchion::device
