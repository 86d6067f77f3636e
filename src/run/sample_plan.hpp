// The options of a fit, checked against its model and worked out for each chain.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "run/initial_values.hpp"
#include "run/sample.hpp"

namespace stanchion::run {

// Everything that decides the draws, as names and values of one line each.
using RunIdentity = std::vector<std::pair<std::string, std::string>>;

class SamplePlan {
 public:
  // Reads the files that the options name. Throws Error. `gradient` is null if there are no parameters.
  SamplePlan(const SampleOptions& options, const LoadedModel& model, const model::Gradient* gradient,
             const model::Draws& draws);

  inference::ChainOptions chain_options(int id) const;
  const io::Data* initial_values(int id) const { return initial_values_.find(id - options.first_id); }
  std::string init_file(int id) const;
  std::string metric_file(int id) const;

  RunIdentity identity() const;

  const SampleOptions& options;
  const LoadedModel& model;
  bool fixed_parameters;
  int warmup;            // 0 if parameters are fixed.
  std::vector<int> ids;  // Of the chains in this process.
  std::string device;
  device::Precision precision;
  bool keeps_vectors;
  // The metric's form in the chains' comments, which is written before warm-up.
  inference::AdaptationOptions::Shape shape;

 private:
  // In a list with one entry for all chains, or one for each.
  size_t index(int id, size_t size) const { return size == 1 ? 0 : id - options.first_id; }

  std::string draws_device_;
  int shards_;
  InitialValues initial_values_;
  std::vector<inference::AdaptationOptions> adaptations_;
  uint64_t metric_fingerprint_ = 0;
};

}  // namespace stanchion::run
