#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "run/summary.hpp"
#include "stanchion/stanchion.hpp"

namespace stanchion {
inline namespace api {
namespace {

constexpr size_t kReportedRows = 100;

run::FitSummary summarize(const Fit& fit) {
  if (fit.names.empty()) throw Error("the fit has no columns");
  std::vector<run::ChainDraws> chains;
  for (const std::vector<double>& values : fit.chains) {
    io::CsvTable table{
        {{"method", fit.method}, {"max_depth", std::to_string(fit.max_depth)}}, fit.names, fit.names.size(), values};
    chains.emplace_back(std::move(table)).first_row = 0;
  }
  return run::summarize(run::Draws(std::move(chains)), 0);
}

}  // namespace

std::vector<double> Fit::column(std::string_view name) const {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) throw Error(fmt::format("the fit has no column '{}'", name));
  std::vector<double> values;
  for (const std::vector<double>& chain : chains) {
    for (size_t at = found - names.begin(); at < chain.size(); at += names.size()) values.push_back(chain[at]);
  }
  return values;
}

std::vector<Summary> Fit::summary() const {
  std::vector<Summary> rows;
  for (const run::FitSummary::Variable& variable : summarize(*this).variables) {
    const inference::Summary& s = variable.summary;
    rows.push_back({variable.name, s.mean, s.sd, s.mcse, s.quantiles[0], s.quantiles[1], s.quantiles[2], s.ess_bulk,
                    s.ess_tail, s.rhat});
  }
  return rows;
}

std::string Fit::report() const { return run::format_report(summarize(*this), kReportedRows); }

}  // namespace api
}  // namespace stanchion
