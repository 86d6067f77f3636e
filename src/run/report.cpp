// A fit's summary as text.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

#include "io/stan_csv.hpp"
#include "run/summary.hpp"

namespace stanchion::run {
namespace {

constexpr std::array kHeadings = {"variable", "mean", "sd", "mcse", "5%", "50%", "95%", "ess_bulk", "ess_tail", "rhat"};
constexpr double kLargestRhat = 1.01;
constexpr double kLeastEssInAChain = 100;

using Row = std::array<std::string, kHeadings.size()>;

// The CSV's "a.1.2:3.4" is Stan's "a[1,2].3[4]".
std::string stan_name(std::string_view column) {
  std::string name;
  bool in_brackets = false;
  for (size_t i = 0; i < column.size(); ++i) {
    const char c = column[i];
    if (c == '.' && i + 1 < column.size() && std::isdigit(static_cast<unsigned char>(column[i + 1]))) {
      name += in_brackets ? ',' : '[';
      in_brackets = true;
    } else if (c == '.' || c == ':') {
      name += in_brackets ? "]." : ".";
      in_brackets = false;
    } else {
      name += c;
    }
  }
  return in_brackets ? name + ']' : name;
}

std::string fixed(double value, int decimals) {
  return std::isnan(value) ? "-" : fmt::format("{:.{}f}", value, decimals);
}

// Shows `value` down to the digit that holds the `digits`th significant figure of `scale`.
std::string to_scale(double value, double scale, int digits) {
  if (!std::isfinite(value)) return fixed(value, 0);
  if (!std::isfinite(scale) || scale <= 0) return fmt::format("{:.6g}", value);
  const int last_place = static_cast<int>(std::floor(std::log10(scale))) - digits + 1;
  if (last_place >= -7 && std::abs(value) < 1e9) return fixed(value, std::max(0, -last_place));
  const int first_place = value == 0 ? last_place : static_cast<int>(std::floor(std::log10(std::abs(value))));
  return fmt::format("{:.{}e}", value, std::clamp(first_place - last_place, 1, 16));
}

Row table_row(const FitSummary::Variable& variable) {
  const inference::Summary& s = variable.summary;
  // A heavy tail inflates the sd, and would round the quantiles away.
  const double spread = s.quantiles[2] - s.quantiles[0];
  const double scale = spread > 0 ? std::fmin(s.sd, spread) : s.sd;
  const auto location = [&](double value) { return to_scale(value, scale, 3); };
  return {stan_name(variable.name), location(s.mean),         to_scale(s.sd, s.sd, 3),  to_scale(s.mcse, s.mcse, 2),
          location(s.quantiles[0]), location(s.quantiles[1]), location(s.quantiles[2]), fixed(s.ess_bulk, 0),
          fixed(s.ess_tail, 0),     fixed(s.rhat, 3)};
}

std::string format_table(std::span<const FitSummary::Variable> variables) {
  std::vector<Row> rows(1);
  std::ranges::copy(kHeadings, rows[0].begin());
  std::ranges::transform(variables, std::back_inserter(rows), table_row);
  std::array<size_t, kHeadings.size()> widths{};
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    text += fmt::format("{:<{}}", row[0], widths[0]);
    for (size_t i = 1; i < row.size(); ++i) text += fmt::format("  {:>{}}", row[i], widths[i]);
    text += '\n';
  }
  return text;
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string warnings(const FitSummary& fit) {
  const auto share = [&](size_t count) {
    const size_t all = fit.chains * fit.draws;
    return fmt::format("{} of {} transitions ({:.1f}%)", count, all,
                       100.0 * static_cast<double>(count) / static_cast<double>(all));
  };
  const FitSummary::Variable* highest_rhat = nullptr;
  const FitSummary::Variable* lowest_ess = nullptr;
  const auto ess = [](const FitSummary::Variable& v) { return std::fmin(v.summary.ess_bulk, v.summary.ess_tail); };
  const double least_ess = kLeastEssInAChain * static_cast<double>(fit.chains);
  size_t unmixed = 0;
  size_t imprecise = 0;
  for (const FitSummary::Variable& variable : fit.variables) {
    if (variable.summary.rhat > kLargestRhat) {
      if (unmixed++ == 0 || variable.summary.rhat > highest_rhat->summary.rhat) highest_rhat = &variable;
    }
    if (ess(variable) < least_ess) {
      if (imprecise++ == 0 || ess(variable) < ess(*lowest_ess)) lowest_ess = &variable;
    }
  }

  std::string text;
  if (fit.unequal_chains)
    text += "Warning: the chains differ in length, so they were cut to the shortest with draws.\n";
  if (fit.divergences > 0) {
    text += fmt::format(
        "Warning: {} diverged, so the estimates may be biased.\n"
        "  Try a higher --adapt-delta, such as 0.95, or reparameterise the model.\n",
        share(fit.divergences));
  }
  if (fit.at_max_depth > 0) {
    text += fmt::format(
        "Warning: {} reached the maximum tree depth of {}, which slows mixing.\n"
        "  Try a higher --max-depth, or rescale or reparameterise the model.\n",
        share(fit.at_max_depth), fit.max_depth);
  }
  if (highest_rhat) {
    text += fmt::format(
        "Warning: R-hat is above {} for {}; the highest is {:.3f}, for {}.\n"
        "  The chains may not have mixed. Run them for longer, or look for several modes.\n",
        kLargestRhat, counted(unmixed, "variable"), highest_rhat->summary.rhat, stan_name(highest_rhat->name));
  }
  if (lowest_ess) {
    text += fmt::format(
        "Warning: the effective sample size is below {} for {}; the lowest is {:.0f}, for {}.\n"
        "  Use more --draws.\n",
        least_ess, counted(imprecise, "variable"), ess(*lowest_ess), stan_name(lowest_ess->name));
  }
  return text;
}

}  // namespace

std::string format_report(const FitSummary& fit, size_t max_rows) {
  const size_t shown = std::min(max_rows, fit.variables.size());
  std::string text = format_table(std::span(fit.variables).first(shown));
  if (const size_t hidden = fit.variables.size() - shown + fit.unread_variables; hidden > 0) {
    text += fmt::format("... and {} more, which `stanchion summary` shows.", hidden);
    if (fit.unread_variables > 0) text += fmt::format(" Only the first {} were checked.", fit.variables.size());
    text += '\n';
  }
  text += fmt::format("\n{} of {}", counted(fit.chains, "chain"), counted(fit.draws, "draw"));
  if (fit.has_trajectories) text += fmt::format("; {}", counted(fit.divergences, "divergence"));
  return text + ".\n" + warnings(fit);
}

std::string format_csv(const FitSummary& fit) {
  std::string text = fmt::format("{}\n", fmt::join(kHeadings, ","));
  for (const auto& [name, s] : fit.variables) {
    text += name;
    for (const double value :
         {s.mean, s.sd, s.mcse, s.quantiles[0], s.quantiles[1], s.quantiles[2], s.ess_bulk, s.ess_tail, s.rhat}) {
      text += ',';
      io::append_number(text, value);
    }
    text += '\n';
  }
  return text;
}

}  // namespace stanchion::run
