#include "run/html_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.hpp"
#include "run/plots.hpp"

namespace stanchion::run {
namespace {

using Variable = FitSummary::Variable;

constexpr size_t kChosenVariables = 20;
constexpr size_t kWorstVariables = 6;
constexpr size_t kPairedVariables = 4;

// The chains' colours are Okabe and Ito's, which colour-blind readers can tell apart.
constexpr std::string_view kStyle = R"(
body { font: 15px/1.45 system-ui, sans-serif; color: #1c1c1c; background: #fff; max-width: 1060px; margin: 2em auto; padding: 0 1em }
h1, h3, li { overflow-wrap: anywhere }
h1 { margin-bottom: 0 } h2 { margin: 1.6em 0 .3em } h3 { margin: .8em 0 0; font: bold 15px monospace }
ul { list-style: none; padding: 0 }
li { border-left: 4px solid #009e73; background: #f3faf7; margin: 4px 0; padding: 4px 10px }
li.warning { border-color: #d55e00; background: #fdf3ec }
.table { overflow-x: auto } table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: 2px 12px; text-align: right; border-bottom: 1px solid #e4e4e4 } tr > :first-child { text-align: left }
.plots { display: flex; flex-wrap: wrap } svg { max-width: 100%; height: auto }
text { font-size: 11px; fill: #444 } path { fill: none; stroke: currentColor; stroke-width: 1.3 }
.grid { color: #eee; stroke-width: 1 } .frame { color: #aaa; stroke-width: 1 } .even { color: #555; stroke-dasharray: 3 3 }
.trace { stroke-width: .7; opacity: .75 } .bars { color: #0072b2; fill: #b9d9ec }
.dots { color: #0072b2; opacity: .45; stroke-width: 2.5; stroke-linecap: round }
.rug, .divergent { color: #e0001b; opacity: 1 } .dots.divergent { stroke-width: 4 }
.c0 { color: #0072b2 } .c1 { color: #e69f00 } .c2 { color: #009e73 } .c3 { color: #cc79a7 }
.c4 { color: #56b4e9 } .c5 { color: #d55e00 } .c6 { color: #000 } .c7 { color: #999 }
)";

std::vector<Variable> named_variables(const FitSummary& fit, const std::vector<std::string>& names) {
  std::vector<Variable> chosen;
  for (const std::string& name : names) {
    const size_t before = chosen.size();
    std::ranges::copy_if(fit.variables, std::back_inserter(chosen), [&](const Variable& variable) {
      return variable_of(variable.name) == name || variable.name == name || stan_name(variable.name) == name;
    });
    if (chosen.size() == before) throw Error(fmt::format("the fit has no variable named '{}'", name));
  }
  return chosen;
}

// Those that mixed worst, then the first element of every variable, then the second, and so on.
std::vector<Variable> choose_variables(const FitSummary& fit) {
  std::map<std::string_view, double> seen;
  std::vector<std::pair<double, const Variable*>> turns;
  for (const Variable& variable : fit.variables) turns.emplace_back(seen[variable_of(variable.name)]++, &variable);
  const auto excess = [](const auto& turn) { return std::fmax(turn.second->summary.rhat - kLargestRhat, 0); };
  std::ranges::stable_sort(turns, std::greater(), excess);
  for (size_t k = 0; k < std::min(kWorstVariables, turns.size()) && excess(turns[k]) > 0; ++k) turns[k].first = -1;
  std::ranges::sort(turns);
  std::vector<Variable> chosen;
  for (size_t k = 0; k < std::min(kChosenVariables, turns.size()); ++k) chosen.push_back(*turns[k].second);
  std::ranges::sort(chosen, {}, &Variable::column);
  return chosen;
}

bool can_plot(const Variable& variable) { return std::isfinite(variable.summary.mean); }

std::string checks_section(const Diagnosis& diagnosis) {
  std::string html = "<h2>Checks</h2>\n<ul>\n";
  for (const Finding& finding : diagnosis.findings) {
    html += finding.is_warning() ? fmt::format("<li class=\"warning\"><b>Warning:</b> {}<br>{}</li>\n",
                                               escape_html(finding.text), escape_html(finding.advice))
                                 : fmt::format("<li><b>Good:</b> {}</li>\n", escape_html(finding.text));
  }
  html += "</ul>\n";
  return diagnosis.loo ? html + fmt::format("<p>{}</p>\n", describe(*diagnosis.loo)) : html;
}

std::string table_section(const std::vector<Variable>& shown, size_t all) {
  std::string html = "<h2>Summary</h2>\n";
  if (shown.size() < all) {
    html += fmt::format("<p>{} of {} variables. Choose others with <code>--variables</code>.</p>\n", shown.size(), all);
  }
  html += "<div class=\"table\"><table>\n";
  std::string_view tag = "th";
  for (const std::vector<std::string>& row : table_cells(shown)) {
    html += "<tr>";
    for (const std::string& cell : row) html += fmt::format("<{0}>{1}</{0}>", tag, escape_html(cell));
    html += "</tr>\n";
    tag = "td";
  }
  return html + "</table></div>\n";
}

std::string pairs_section(const Draws& draws, std::vector<size_t> columns, std::span<const double> divergent) {
  if (columns.size() < 2) return {};
  columns.resize(std::min(columns.size(), kPairedVariables));
  std::string html =
      "<h2>Pairs</h2>\n<p>Divergent transitions are <b class=\"divergent\">red</b>. Where they gather, the posterior "
      "curves too sharply for the step size.</p>\n<div class=\"plots\">\n";
  for (size_t i = 0; i < columns.size(); ++i) {
    for (size_t j = i + 1; j < columns.size(); ++j) {
      html += pair_plot({stan_name(draws.names()[columns[j]]), draws.column(columns[j])},
                        {stan_name(draws.names()[columns[i]]), draws.column(columns[i])}, divergent);
    }
  }
  return html + "\n</div>\n";
}

std::string variables_section(const Draws& draws, const std::vector<Variable>& shown,
                              std::span<const double> divergent) {
  const size_t chains = draws.chains.size();
  std::string html =
      "<h2>Traces, ranks and marginals</h2>\n<p>Chains that mix overlap in the trace, and their ranks stay near the "
      "dashed line.<br>";
  for (size_t chain = 0; chain < std::min(chains, kPlottedChains); ++chain) {
    html += fmt::format("<b class=\"c{}\">&#9632;</b> chain {} &nbsp;", chain, chain + 1);
  }
  if (chains > kPlottedChains) html += fmt::format("(of {}) &nbsp;", chains);
  if (!divergent.empty()) html += "<b class=\"divergent\">|</b> divergence";
  html += "</p>\n";
  for (const Variable& variable : shown) {
    html += fmt::format("<h3>{}</h3>\n", escape_html(stan_name(variable.name)));
    if (!can_plot(variable)) {
      html += "<p>Some draws are not finite.</p>\n";
      continue;
    }
    const std::vector<double> values = draws.column(variable.column);
    html += fmt::format("<div class=\"plots\">{}{}{}</div>\n", trace_plot(values, chains, divergent),
                        rank_plot(values, chains), marginal_plot(values));
  }
  return html;
}

}  // namespace

std::string html_report(const Draws& draws, const Diagnosis& diagnosis, const std::string& title,
                        const std::vector<std::string>& names) {
  const FitSummary& fit = diagnosis.summary;
  const std::vector<Variable> shown = names.empty() ? choose_variables(fit) : named_variables(fit, names);
  const std::vector<double> divergent =
      fit.divergences > 0 ? draws.column(*draws.find("divergent__")) : std::vector<double>();
  std::vector<size_t> paired = diagnosis.divergent_columns;
  if (!names.empty() || paired.empty()) {
    paired.clear();
    for (const Variable& variable : shown) {
      if (can_plot(variable) && variable.name != "lp__" && variable.summary.sd > 0) paired.push_back(variable.column);
    }
  }
  return fmt::format(
      "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
      "<title>{0}</title>\n<style>{1}</style>\n</head>\n<body>\n<h1>{0}</h1>\n<p>{2}</p>\n{3}{4}{5}{6}</body>\n</"
      "html>\n",
      escape_html(title), kStyle, describe_size(fit), checks_section(diagnosis),
      table_section(shown, fit.variables.size()), pairs_section(draws, paired, divergent),
      variables_section(draws, shown, divergent));
}

}  // namespace stanchion::run
