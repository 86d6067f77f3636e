#include "run/summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/system.hpp"
#include "io/npy.hpp"
#include "run/output_folder.hpp"

namespace stanchion::run {
namespace {

struct ChainDraws {
  io::CsvTable table;
  size_t first_row = 0;  // After warm-up.

  size_t size() const { return table.rows() - first_row; }
  double at(size_t draw, size_t column) const { return table.values[(first_row + draw) * table.width + column]; }
};

std::string_view setting(const io::CsvTable& table, const std::string& key) {
  const auto found = table.settings.find(key);
  return found == table.settings.end() ? std::string_view() : found->second;
}

size_t count_setting(const io::CsvTable& table, const std::string& key, size_t otherwise) {
  const std::string_view text = setting(table, key);
  std::from_chars(text.data(), text.data() + text.size(), otherwise);
  return otherwise;
}

size_t warmup_rows(const io::CsvTable& table) {
  const std::string_view saved = setting(table, "save_warmup");
  if ((saved != "true" && saved != "1") || setting(table, "algorithm") == "fixed_param") return 0;
  const size_t thin = std::max<size_t>(count_setting(table, "thin", 1), 1);
  return std::min(table.rows(), (count_setting(table, "num_warmup", 0) + thin - 1) / thin);
}

std::vector<ChainDraws> read_chains(const std::filesystem::path& folder, size_t max_columns, int threads) {
  const std::vector<std::filesystem::path> paths = find_chains(folder);
  if (paths.empty()) throw Error(fmt::format("'{}' has no files named chain_N.csv or chain_N.npy", folder.string()));
  std::vector<ChainDraws> chains(paths.size());
  run_tasks(paths.size(), threads, [&](size_t i, int /*worker*/) {
    chains[i].table = io::read_draws(paths[i], max_columns);
    chains[i].first_row = warmup_rows(chains[i].table);
  });
  for (size_t i = 1; i < paths.size(); ++i) {
    if (chains[i].table.names == chains[0].table.names) continue;
    throw Error(fmt::format("'{}' and '{}' have different columns", paths[0].string(), paths[i].string()));
  }
  return chains;
}

// The rows of all chains where a column is at least `threshold`; nothing if there is no such column.
std::optional<size_t> count_at_least(const std::vector<ChainDraws>& chains, size_t draws, std::string_view name,
                                     double threshold) {
  const io::CsvTable& table = chains[0].table;
  const size_t column = std::ranges::find(table.names, name) - table.names.begin();
  if (column >= table.width) return std::nullopt;
  size_t count = 0;
  for (const ChainDraws& chain : chains) {
    for (size_t draw = 0; draw < draws; ++draw) count += chain.at(draw, column) >= threshold;
  }
  return count;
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
  std::vector<ChainDraws> chains = read_chains(folder, max_columns, threads);
  FitSummary fit;
  const auto [shortest, longest] = std::ranges::minmax_element(chains, {}, &ChainDraws::size);
  fit.unequal_chains = shortest->size() != longest->size();
  std::erase_if(chains, [](const ChainDraws& chain) { return chain.size() == 0; });
  if (chains.empty()) throw Error(fmt::format("the chains in '{}' have no draws after warm-up", folder.string()));
  fit.chains = chains.size();
  fit.draws = std::ranges::min_element(chains, {}, &ChainDraws::size)->size();

  const io::CsvTable& table = chains[0].table;
  const std::optional<size_t> divergences = count_at_least(chains, fit.draws, "divergent__", 1);
  fit.has_trajectories = divergences.has_value();
  fit.divergences = divergences.value_or(0);
  fit.max_depth = static_cast<int>(count_setting(table, "max_depth", 10));
  fit.at_max_depth = count_at_least(chains, fit.draws, "treedepth__", fit.max_depth).value_or(0);

  std::vector<size_t> columns;
  for (size_t column = 0; column < table.width; ++column) {
    const std::string& name = table.names[column];
    if (name.ends_with("__") && (name != "lp__" || !fit.has_trajectories)) continue;
    columns.push_back(column);
    fit.variables.push_back({name});
  }
  fit.unread_variables = table.names.size() - table.width;
  summarize_columns(chains, columns, threads, fit);
  return fit;
}

}  // namespace stanchion::run
