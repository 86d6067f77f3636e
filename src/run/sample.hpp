// One fit, from options to a folder of chains.
#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <vector>

#include "inference/chain.hpp"
#include "run/load.hpp"

namespace stanchion::run {

// In the order of AdaptationOptions::Method and ::Shape.
inline constexpr std::array kAdaptationNames = {"fisher", "stan", "none"};
inline constexpr std::array kMetricNames = {"auto", "unit", "diag", "dense"};

struct SampleOptions {
  Inputs inputs;
  inference::ChainOptions chain;
  int chains = 4;
  int thin = 1;
  bool save_warmup = false;
  uint64_t seed = 0;
  bool seed_given = true;                 // If not, a resumed run keeps its own.
  std::vector<std::string> init_files;    // None, one for all chains, or one for each.
  std::vector<std::string> metric_files;  // Likewise.
  bool save_metric = false;
  std::vector<std::string> keep;  // Variables or columns; empty for all.
  bool binary = false;
  std::string device = "auto";
  int threads = 0;     // 0 for one on each core.
  std::string output;  // Empty for a new folder, named after the program.
  bool overwrite = false;
  bool resume = false;
  double checkpoint_seconds = 30;
};

// Fits 31 bits, as R's integers do.
uint64_t random_seed();

// Returns the folder. Throws Error, also when it is interrupted; the rows so far are then kept.
std::filesystem::path sample(SampleOptions options, Console& console);

}  // namespace stanchion::run
