// bin/stansummary: a table of every column's statistics, as text and as CSV.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <numeric>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/system.hpp"
#include "cmdstan/chains.hpp"
#include "cmdstan/text.hpp"
#include "inference/autocovariance.hpp"
#include "run/summary.hpp"

namespace stanchion::cmdstan {
namespace {

using Cells = std::vector<std::vector<std::string>>;

constexpr std::string_view kHelp = R"(Usage: stansummary [OPTION]... CHAIN.csv...
  -s, --sig_figs=N         significant digits (default 2, and 6 in the CSV file)
  -p, --percentiles=A,B    in rising order (default 5,50,95)
  -i, --include_param=NAME only this variable or element; may be repeated
  -c, --csv_filename=FILE  also writes the table as CSV
  -a, --autocorr=N         also prints the autocorrelations of chain N
)";

constexpr double kMadToSd = 1.4826;  // For a normal distribution.
constexpr size_t kMostLags = 100;

struct Options {
  std::optional<int> digits;
  std::vector<std::string> percentiles = {"5", "50", "95"};
  std::vector<std::string> included;
  std::string csv;
  int autocorrelated_chain = 0;
  std::vector<std::string> files;
};

int whole_number(const std::string& option, const std::string& text, int most) {
  const double number = parse_number(text).value_or(0);
  if (number >= 1 && number <= most && number == std::floor(number)) return static_cast<int>(number);
  throw Error(fmt::format("{} needs a whole number from 1 to {}, and not '{}'", option, most, text));
}

std::vector<std::string> parse_percentiles(const std::string& text) {
  std::vector<std::string> percentiles = split(text, ',');
  double last = 0;
  for (std::string& percentile : percentiles) {
    percentile = std::string(trimmed(percentile));
    const double value = parse_number(percentile).value_or(-1);
    if (value < last || value > 100) throw Error(fmt::format("percentiles must rise from 0 to 100, unlike '{}'", text));
    last = value;
  }
  return percentiles;
}

Options parse_options(Words words) {
  Options options;
  for (size_t k = 0; k < words.size(); ++k) {
    const std::string& word = words[k];
    if (!word.starts_with('-')) {
      options.files.push_back(word);
      continue;
    }
    const size_t equals = word.find('=');
    const std::string name = word.substr(0, equals);
    if (equals == std::string::npos && ++k == words.size()) throw Error(name + " needs a value");
    const std::string value = equals == std::string::npos ? words[k] : word.substr(equals + 1);
    if (name == "-s" || name == "--sig_figs") {
      options.digits = whole_number(name, value, 18);
    } else if (name == "-p" || name == "--percentiles") {
      options.percentiles = parse_percentiles(value);
    } else if (name == "-i" || name == "--include_param") {
      options.included.push_back(value);
    } else if (name == "-c" || name == "--csv_filename") {
      options.csv = value;
    } else if (name == "-a" || name == "--autocorr") {
      options.autocorrelated_chain = whole_number(name, value, static_cast<int>(words.size()));
    } else {
      throw Error(fmt::format("stansummary has no option '{}'", name));
    }
  }
  return options;
}

// The elements of a variable go with the last index fastest.
std::vector<size_t> choose_columns(const std::vector<std::string>& names, const std::vector<std::string>& included) {
  std::vector<std::pair<std::vector<double>, size_t>> keyed;
  std::vector<bool> matched(included.size());
  size_t first = 0;
  for (size_t column = 0; column < names.size(); ++column) {
    const std::string& name = names[column];
    if (run::variable_of(name) != run::variable_of(names[first])) first = column;
    bool wanted = included.empty();
    for (size_t k = 0; k < included.size(); ++k) {
      if (included[k] == run::variable_of(name) || included[k] == run::stan_name(name)) matched[k] = wanted = true;
    }
    if (!wanted) continue;
    std::vector<double> key = {static_cast<double>(first)};
    for (const std::string& index : split(replaced(name, ":", "."), '.'))
      key.push_back(parse_number(index).value_or(0));
    keyed.emplace_back(std::move(key), column);
  }
  if (const auto absent = std::ranges::find(matched, false); absent != matched.end()) {
    throw Error(fmt::format("the draws have no variable '{}'", included[absent - matched.begin()]));
  }
  std::ranges::sort(keyed);
  std::vector<size_t> columns(keyed.size());
  std::ranges::transform(keyed, columns.begin(), [](const auto& entry) { return entry.second; });
  return columns;
}

// From the closing comments; 0 if they have no such time.
double seconds_of(const std::string& path, std::string_view label) {
  constexpr std::streamoff kTail = 512;
  std::ifstream file(path, std::ios::ate);
  file.seekg(std::max<std::streamoff>(file.tellg() - kTail, 0));
  for (std::string line; std::getline(file, line);) {
    const size_t end = line.find(fmt::format(" seconds ({})", label));
    if (end == std::string::npos || end == 0) continue;
    const size_t begin = line.rfind(' ', end - 1) + 1;
    return parse_number(line.substr(begin, end - begin)).value_or(0);
  }
  return 0;
}

double total_seconds(const Options& options, std::string_view label) {
  double sum = 0;
  for (const std::string& path : options.files) sum += seconds_of(path, label);
  return sum;
}

// Reorders the values, which must not be NaN.
double quantile(std::vector<double>& values, double level) {
  const double at = level * static_cast<double>(values.size() - 1);
  const auto below = values.begin() + static_cast<ptrdiff_t>(at);
  std::ranges::nth_element(values, below);
  if (at == std::floor(at)) return *below;
  const double above = *std::min_element(below + 1, values.end());
  return *below == above ? above : std::lerp(*below, above, at - std::floor(at));
}

std::vector<double> statistics(std::vector<double> values, inference::Summarizer& summarizer, const Options& options,
                               double seconds) {
  const inference::Summary summary = summarizer.summarize(values);
  const double median = summary.quantiles[1];
  std::vector<double> row = {summary.mean, summary.mcse, summary.sd, inference::Summary::kUnknown};
  for (const std::string& percentile : options.percentiles) {
    row.push_back(std::isnan(median) ? median : quantile(values, parse_number(percentile).value_or(0) / 100));
  }
  if (std::isfinite(median)) {
    for (double& value : values) value = std::abs(value - median);
    row[3] = kMadToSd * quantile(values, 0.5);
  }
  row.insert(row.end(), {summary.ess_bulk, summary.ess_tail, summary.ess_bulk / seconds, summary.rhat});
  return row;
}

// Without an exponent where that is no longer.
std::string for_reading(double value, int digits) {
  if (!std::isfinite(value) || value == 0) return fmt::format("{}", std::isnan(value) ? std::abs(value) : value);
  const int magnitude = static_cast<int>(std::floor(std::log10(std::abs(value))));
  if (magnitude < -3 || magnitude > digits + 4) return fmt::format("{:.{}e}", value, digits - 1);
  return fmt::format("{:.{}f}", value, std::max(digits - 1 - magnitude, 0));
}

void print_table(const Cells& rows) {
  std::vector<size_t> widths(rows[0].size());
  for (const auto& row : rows) {
    for (size_t k = 0; k < row.size(); ++k) widths[k] = std::max(widths[k], row[k].size());
  }
  for (const auto& row : rows) {
    std::string line = fmt::format("{:{}}", row[0], widths[0]);
    for (size_t k = 1; k < row.size(); ++k) line += fmt::format("  {:>{}}", row[k], widths[k]);
    fmt::print("{}\n", line);
  }
}

void print_autocorrelations(const run::Draws& draws, const std::vector<size_t>& columns, size_t chain) {
  if (chain > draws.chains.size()) throw Error(fmt::format("there is no chain {}", chain));
  Cells rows(1 + std::min(draws.length, kMostLags));
  for (size_t k = 0; k < rows.size(); ++k) rows[k] = {k == 0 ? "Lag" : std::to_string(k - 1)};
  for (const size_t column : columns) {
    std::vector<double> all = draws.column(column);
    const std::span series = std::span(all).subspan((chain - 1) * draws.length, draws.length);
    const double mean = std::reduce(series.begin(), series.end()) / static_cast<double>(series.size());
    for (double& value : series) value -= mean;
    const std::vector<double> products = inference::lagged_products(series, series.size());
    rows[0].push_back(run::stan_name(draws.names()[column]));
    for (size_t k = 1; k < rows.size(); ++k) rows[k].push_back(fmt::format("{:.2f}", products[k - 1] / products[0]));
  }
  fmt::print("\nAutocorrelations of chain {}:\n\n", chain);
  print_table(rows);
}

}  // namespace

int stansummary(Words words) {
  if (std::ranges::any_of(words, [](const std::string& word) { return word == "-h" || word == "--help"; })) {
    fmt::print("{}", kHelp);
    return 0;
  }
  const Options options = parse_options(words);
  const run::Draws draws = read_chains(options.files);
  const std::vector<size_t> columns = choose_columns(draws.names(), options.included);
  const double seconds = total_seconds(options, "Sampling");
  std::vector<std::vector<double>> rows(columns.size());
  std::vector<inference::Summarizer> summarizers(core_count(), {draws.chains.size(), draws.length});
  run_tasks(columns.size(), core_count(), [&](size_t k, int worker) {
    rows[k] = statistics(draws.column(columns[k]), summarizers[worker], options, seconds);
  });

  Cells cells = {{"", "Mean", "MCSE", "StdDev", "MAD"}};
  for (const std::string& percentile : options.percentiles) cells[0].push_back(percentile + '%');
  cells[0].insert(cells[0].end(), {"ESS_bulk", "ESS_tail", "ESS_bulk/s", "R_hat"});
  std::string csv = fmt::format("name{}\n", fmt::join(cells[0], ","));
  for (size_t k = 0; k < rows.size(); ++k) {
    std::vector<std::string>& shown = cells.emplace_back(1, run::stan_name(draws.names()[columns[k]]));
    csv += '"' + replaced(shown[0], "\"", "\"\"") + '"';
    for (const double value : rows[k]) {
      shown.push_back(for_reading(value, options.digits.value_or(2)));
      io::append_number(csv += ',', value, options.digits.value_or(6));
    }
    csv += '\n';
  }
  const std::string model = fmt::format("Inference for Stan model: {}", draws.chains[0].setting("model"));
  const std::string size = fmt::format("{} of {}. Warmup took {:.3g} seconds in all, and sampling {:.3g}.",
                                       run::counted(draws.chains.size(), "chain"), run::counted(draws.length, "draw"),
                                       total_seconds(options, "Warm-up"), seconds);
  if (!options.csv.empty())
    File(options.csv, File::Mode::kReplace).write(fmt::format("{}# {}\n# {}\n", csv, model, size));
  fmt::print("{}\n{}\n\n", model, size);
  print_table(cells);
  if (options.autocorrelated_chain > 0) print_autocorrelations(draws, columns, options.autocorrelated_chain);
  return 0;
}

}  // namespace stanchion::cmdstan
