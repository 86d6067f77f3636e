#include "run/summary.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "base/parallel.hpp"
#include "base/system.hpp"

namespace stanchion::run {
namespace {

// The rows of all chains where a column is at least `threshold`; nothing if there is no such column.
std::optional<size_t> count_at_least(const Draws& draws, std::string_view name, double threshold) {
  const std::optional<size_t> column = draws.find(name);
  if (!column) return std::nullopt;
  return std::ranges::count_if(draws.column(*column), [&](double x) { return x >= threshold; });
}

// The estimated Bayesian fraction of missing information (Betancourt, arXiv:1604.00695).
double ebfmi(std::span<const double> energies) {
  const double mean = std::accumulate(energies.begin(), energies.end(), 0.0) / static_cast<double>(energies.size());
  double jumps = 0;
  double spread = 0;
  for (size_t i = 0; i < energies.size(); ++i) {
    if (i > 0) jumps += std::pow(energies[i] - energies[i - 1], 2);
    spread += std::pow(energies[i] - mean, 2);
  }
  return jumps / spread;
}

void check_trajectories(const Draws& draws, FitSummary& fit) {
  const std::optional<size_t> divergences = count_at_least(draws, "divergent__", 1);
  fit.has_trajectories = divergences.has_value();
  fit.divergences = divergences.value_or(0);
  fit.max_depth = static_cast<int>(draws.chains[0].count_setting("max_depth", 10));
  fit.at_max_depth = count_at_least(draws, "treedepth__", fit.max_depth).value_or(0);
  const std::optional<size_t> column = draws.find("energy__");
  if (!column) return;
  const std::vector<double> energies = draws.column(*column);
  for (size_t chain = 0; chain < fit.chains; ++chain) {
    const double value = ebfmi(std::span(energies).subspan(chain * fit.draws, fit.draws));
    if (std::isfinite(value)) fit.ebfmi.push_back(value);
  }
}

void summarize_columns(const std::vector<ChainDraws>& chains, const std::vector<size_t>& columns, int threads,
                       FitSummary& fit) {
  // Gathering neighbouring columns together reads each cache line of the rows once.
  constexpr size_t kBand = 16;
  const size_t size = fit.chains * fit.draws;
  const size_t bands = (columns.size() + kBand - 1) / kBand;
  std::vector<inference::Summarizer> summarizers(std::min<size_t>(threads, bands), {fit.chains, fit.draws});
  run_tasks(bands, threads, [&](size_t band, int worker) {
    const size_t first = band * kBand;
    const size_t width = std::min(kBand, columns.size() - first);
    std::vector<double> draws(width * size);
    size_t row = 0;
    for (const ChainDraws& chain : chains) {
      for (size_t draw = 0; draw < fit.draws; ++draw, ++row) {
        for (size_t i = 0; i < width; ++i) draws[i * size + row] = chain.at(draw, columns[first + i]);
      }
    }
    for (size_t i = 0; i < width; ++i) {
      fit.variables[first + i].summary = summarizers[worker].summarize(std::span(draws).subspan(i * size, size));
    }
  });
}

}  // namespace

FitSummary summarize(const std::filesystem::path& folder, size_t max_columns, int threads) {
  if (threads == 0) threads = core_count();
  return summarize(Draws(folder, max_columns, threads), threads);
}

FitSummary summarize(const Draws& draws, int threads) {
  if (threads == 0) threads = core_count();
  FitSummary fit;
  fit.unequal_chains = draws.unequal_chains;
  fit.chains = draws.chains.size();
  fit.draws = draws.length;
  const std::string_view method = draws.chains[0].setting("method");
  fit.is_approximation = method == "laplace" || method == "pathfinder" || method == "variational";
  check_trajectories(draws, fit);

  const io::CsvTable& table = draws.chains[0].table;
  std::vector<size_t> columns;
  for (size_t column = 0; column < table.width; ++column) {
    const std::string& name = table.names[column];
    if (name.ends_with("__") && (name != "lp__" || !fit.has_trajectories)) continue;
    columns.push_back(column);
    fit.variables.push_back({name, column});
  }
  fit.unread_variables = table.names.size() - table.width;
  summarize_columns(draws.chains, columns, threads, fit);
  if (fit.is_approximation) {
    for (FitSummary::Variable& variable : fit.variables) {
      variable.summary = {
          .mean = variable.summary.mean, .sd = variable.summary.sd, .quantiles = variable.summary.quantiles};
    }
  }
  return fit;
}

}  // namespace stanchion::run
