// A fit's summary as text.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

#include "io/stan_csv.hpp"
#include "run/summary.hpp"

namespace stanchion::run {
namespace {

constexpr std::array kHeadings = {"variable", "mean", "sd", "mcse", "5%", "50%", "95%", "ess_bulk", "ess_tail", "rhat"};

using Row = std::vector<std::string>;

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
  const std::vector<Row> rows = table_cells(variables);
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

}  // namespace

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

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string describe_size(const FitSummary& fit) {
  if (fit.is_approximation) return counted(fit.chains * fit.draws, "draw") + " from an approximation.";
  std::string text = fmt::format("{} of {}", counted(fit.chains, "chain"), counted(fit.draws, "draw"));
  if (fit.has_trajectories) text += fmt::format("; {}", counted(fit.divergences, "divergence"));
  return text + '.';
}

std::vector<Row> table_cells(std::span<const FitSummary::Variable> variables) {
  std::vector<Row> rows(1, Row(kHeadings.begin(), kHeadings.end()));
  std::ranges::transform(variables, std::back_inserter(rows), table_row);
  return rows;
}

std::string format_report(const FitSummary& fit, size_t max_rows) {
  const size_t shown = std::min(max_rows, fit.variables.size());
  std::string text = format_table(std::span(fit.variables).first(shown));
  if (const size_t hidden = fit.variables.size() - shown + fit.unread_variables; hidden > 0) {
    text += fmt::format("... and {} more, which `stanchion summary` shows.", hidden);
    if (fit.unread_variables > 0) text += fmt::format(" Only the first {} were checked.", fit.variables.size());
    text += '\n';
  }
  text += fmt::format("\n{}\n", describe_size(fit));
  for (const Finding& finding : check_fit(fit)) {
    if (finding.is_warning()) text += format_finding(finding);
  }
  return text;
}

std::string format_csv(const FitSummary& fit) {
  std::string text = fmt::format("{}\n", fmt::join(kHeadings, ","));
  for (const auto& [name, column, s] : fit.variables) {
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
