#include "run/draws.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "io/npy.hpp"
#include "run/output_folder.hpp"

namespace stanchion::run {
namespace {

size_t leading_rows(const ChainDraws& chain) {
  if (chain.setting("method") == "variational") return 1;
  const std::string_view saved = chain.setting("save_warmup");
  if ((saved != "true" && saved != "1") || chain.setting("algorithm") == "fixed_param") return 0;
  const size_t thin = std::max<size_t>(chain.count_setting("thin", 1), 1);
  return (chain.count_setting("num_warmup", 0) + thin - 1) / thin;
}

std::vector<ChainDraws> read_chains(const std::vector<std::filesystem::path>& paths, size_t max_columns, int threads) {
  std::vector<ChainDraws> chains(paths.size());
  run_tasks(paths.size(), threads, [&](size_t i, int /*worker*/) { chains[i] = ChainDraws(paths[i], max_columns); });
  for (size_t i = 1; i < paths.size(); ++i) {
    if (chains[i].table.names == chains[0].table.names) continue;
    throw Error(fmt::format("'{}' and '{}' have different columns", paths[0].string(), paths[i].string()));
  }
  return chains;
}

}  // namespace

ChainDraws::ChainDraws(const std::filesystem::path& path, size_t max_columns)
    : ChainDraws(io::read_draws(path, max_columns)) {}

ChainDraws::ChainDraws(io::CsvTable table) : table(std::move(table)) {
  first_row = std::min(this->table.rows(), leading_rows(*this));
}

std::string_view ChainDraws::setting(const std::string& key) const {
  const auto found = table.settings.find(key);
  return found == table.settings.end() ? std::string_view() : found->second;
}

size_t ChainDraws::count_setting(const std::string& key, size_t otherwise) const {
  const std::string_view text = setting(key);
  std::from_chars(text.data(), text.data() + text.size(), otherwise);
  return otherwise;
}

std::vector<std::filesystem::path> find_tables(const std::filesystem::path& fit) {
  std::error_code ignored;  // Reading the folder will report it.
  if (std::filesystem::is_regular_file(fit, ignored)) return {fit};
  std::vector<std::filesystem::path> paths = find_chains(fit);
  if (paths.empty()) throw Error(fmt::format("'{}' has no files named chain_N.csv or chain_N.npy", fit.string()));
  return paths;
}

Draws::Draws(const std::filesystem::path& fit, size_t max_columns, int threads)
    : Draws(read_chains(find_tables(fit), max_columns, threads), fmt::format("'{}'", fit.string())) {}

Draws::Draws(std::vector<ChainDraws> given, const std::string& name) : chains(std::move(given)) {
  if (chains.empty()) throw Error(name + " has no chains");
  const auto [shortest, longest] = std::ranges::minmax_element(chains, {}, &ChainDraws::size);
  unequal_chains = shortest->size() != longest->size();
  std::erase_if(chains, [](const ChainDraws& chain) { return chain.size() == 0; });
  if (chains.empty()) throw Error(fmt::format("the chains in {} have no draws after warm-up", name));
  length = std::ranges::min_element(chains, {}, &ChainDraws::size)->size();
}

std::optional<size_t> Draws::find(std::string_view name) const {
  const size_t index = std::ranges::find(names(), name) - names().begin();
  return index < width() ? std::optional(index) : std::nullopt;
}

std::vector<double> Draws::column(size_t index) const {
  std::vector<double> values;
  values.reserve(chains.size() * length);
  for (const ChainDraws& chain : chains) {
    for (size_t draw = 0; draw < length; ++draw) values.push_back(chain.at(draw, index));
  }
  return values;
}

std::string_view variable_of(std::string_view column) { return column.substr(0, column.find_first_of(".:")); }

}  // namespace stanchion::run
