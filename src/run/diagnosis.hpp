// Everything that `diagnose` and `report` say about a fit.
#pragma once

#include <optional>

#include "run/summary.hpp"

namespace stanchion::run {

// Leave-one-out cross-validation by PSIS.
struct Loo {
  double elpd = 0;
  double standard_error = 0;
  double effective_parameters = 0;
  std::vector<double> pareto_k;  // For each observation.
};

struct Diagnosis {
  // Takes all the columns.
  Diagnosis(const Draws& draws, int threads);

  FitSummary summary;
  std::vector<Finding> findings;
  std::optional<Loo> loo;                 // If there is a finite log_lik.
  std::vector<size_t> divergent_columns;  // Those in which the divergences lie furthest from the middle come first.
};

std::string describe(const Loo& loo);
std::string format_diagnosis(const Diagnosis& diagnosis);
std::string format_json(const Diagnosis& diagnosis);

}  // namespace stanchion::run
