// One fit, from options to a folder of chains.
#pragma once

#include <filesystem>
#include <string>

#include "inference/chain.hpp"
#include "run/load.hpp"

namespace stanchion::run {

struct SampleOptions {
  Inputs inputs;
  inference::ChainOptions chain;
  int chains = 4;
  int thin = 1;
  bool save_warmup = false;
  uint64_t seed = 0;
  std::string init_file;
  std::string device = "auto";
  int threads = 0;     // 0 for one on each core.
  std::string output;  // Empty for a new folder, named after the program.
  bool overwrite = false;
};

// Fits 31 bits, as R's integers do.
uint64_t random_seed();

// Returns the folder. Throws Error, also when it is interrupted; the rows so far are then kept.
std::filesystem::path sample(const SampleOptions& options, Console& console);

}  // namespace stanchion::run
