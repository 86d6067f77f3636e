// A metric and a step size as a data file, in CmdStan's form unless the metric is low-rank.
#pragma once

#include <filesystem>
#include <string>

#include "inference/adaptation.hpp"
#include "io/data.hpp"

namespace stanchion::run {

// Sets the metric, and the step size if the file has one and the options do not. `path` is for messages.
void apply_metric_file(const io::Data& file, const std::string& path, size_t size,
                       inference::AdaptationOptions& options);

void write_metric_file(const std::filesystem::path& path, const inference::Metric& metric, double step_size,
                       bool is_unit);

}  // namespace stanchion::run
