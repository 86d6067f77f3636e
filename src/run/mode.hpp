// The search for a mode, which `optimize` and `laplace` share.
#pragma once

#include "run/target.hpp"

namespace stanchion::run {

struct ModeSearch {
  // From the target's initial point. Keeps the points on the way if `save_iterations` is set.
  ModeSearch(const Target& target, const inference::Density& density, const inference::OptimizerOptions& options,
             bool save_iterations);

  // Writes the file and says how the search ended. Then throws Error if it got stuck.
  void write(const std::filesystem::path& path, bool jacobian) const;

  const Target& target;
  const inference::OptimizerOptions& options;
  bool save_iterations;
  std::vector<inference::Point> trail;
  inference::Optimum optimum;
};

// The header's lines for the settings of a quasi-Newton method.
void append_tolerances(const inference::OptimizerOptions& options, int indent, std::vector<std::string>& lines);

}  // namespace stanchion::run
