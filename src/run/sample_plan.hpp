// The options of a fit, checked against its model and worked out for each chain.
#pragma once

#include <string>
#include <vector>

#include "run/checkpoint.hpp"
#include "run/sample.hpp"

namespace stanchion::run {

class SamplePlan {
 public:
  // Reads the files that the options name. Throws Error. `gradient` is null if there are no parameters.
  SamplePlan(const SampleOptions& options, const model::Model& model, const model::Gradient* gradient);

  // Chains count from 1.
  inference::ChainOptions chain_options(int chain) const;
  const io::Data* initial_values(int chain) const;  // Null if there are none.
  std::string init_file(int chain) const;
  std::string metric_file(int chain) const;

  RunIdentity identity(const Fingerprints& inputs) const;

  const SampleOptions& options;
  const model::Model& model;
  bool fixed_parameter;
  std::string device;
  std::vector<size_t> kept_columns;
  // The metric's form in the chains' comments, which is written before warm-up.
  inference::AdaptationOptions::Shape shape;

 private:
  std::vector<io::Data> initial_values_;
  std::vector<inference::AdaptationOptions> adaptations_;
  uint64_t metric_fingerprint_ = 0;
};

}  // namespace stanchion::run
