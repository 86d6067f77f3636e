// The lines of a CSV file's header from "method = ..." on, in CmdStan's words.
#pragma once

#include <string>
#include <vector>

#include "run/methods.hpp"
#include "run/sample_plan.hpp"

namespace stanchion::run {

std::vector<std::string> method_settings(const SamplePlan& plan, int chain, bool save_metric);
std::vector<std::string> method_settings(const inference::OptimizerOptions& options, bool jacobian,
                                         bool save_iterations);
std::vector<std::string> method_settings(const LaplaceOptions& options, const std::string& mode_file);
std::vector<std::string> method_settings(const PathfinderOptions& options);
std::vector<std::string> method_settings(const VariationalOptions& options);
std::vector<std::string> generate_settings(const std::string& source);

}  // namespace stanchion::run
