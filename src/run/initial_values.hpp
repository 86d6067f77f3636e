// Where a chain or an optimiser starts.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "model/model.hpp"

namespace stanchion::run {

// A data file gives one set of values, for all starts. A CSV file gives `count` sets: distinct draws if it has enough,
// or its last row if it comes from an optimiser.
std::vector<io::Data> read_initial_values(const std::filesystem::path& path, size_t count, const model::Model& model);

// Where the parameters' columns stand among `names`, from the file `path`. Throws Error if one is missing.
std::vector<size_t> locate_parameters(const std::vector<std::string>& names, const model::Model& model,
                                      const std::filesystem::path& path);

// `evaluation` is that of the last attempt.
std::string explain_initial_failure(const model::Model& model, const model::Evaluation& evaluation, int attempts);

}  // namespace stanchion::run
