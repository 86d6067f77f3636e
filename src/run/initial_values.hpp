// Where a chain or an optimiser starts.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "run/options.hpp"

namespace stanchion::run {

// For each of `count` chains or paths.
class InitialValues {
 public:
  // One source for all, or one for each. A data file gives the same values to all. A CSV file gives distinct draws if
  // it has enough, or its last row if it comes from an optimiser.
  InitialValues(const std::vector<Values>& sources, size_t count, const model::Model& model);

  // Counted from 0. Null if there are none.
  const io::Data* find(size_t index) const { return sets_.empty() ? nullptr : &sets_[index % sets_.size()]; }
  uint64_t fingerprint() const;

 private:
  std::vector<io::Data> sets_;
};

// One draw's values under the names and in the shapes of a data file.
io::Data as_data(std::span<const std::string> columns, std::span<const double> values);

// Where the parameters' columns stand among `names`, from the file `path`. Throws Error if one is missing.
std::vector<size_t> locate_parameters(const std::vector<std::string>& names, const model::Model& model,
                                      const std::filesystem::path& path);

// Goes on from "the initial point".
std::string explain_initial_attempt(const model::Model& model, const model::Evaluation& evaluation);
// `evaluation` is that of the last attempt.
std::string explain_initial_failure(const model::Model& model, const model::Evaluation& evaluation, int attempts);

}  // namespace stanchion::run
