#include "run/diagnosis.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/parallel.hpp"
#include "inference/psis.hpp"

namespace stanchion::run {
namespace {

constexpr std::string_view kLogLikelihood = "log_lik";

bool is_finite(const std::vector<double>& values) {
  return std::ranges::all_of(values, [](double x) { return std::isfinite(x); });
}

bool describes_posterior(const FitSummary::Variable& variable) {
  return !variable.name.ends_with("__") && variable_of(variable.name) != kLogLikelihood;
}

// As ArviZ has it: the mean over the variables of the effective sample size of the mean, for each draw.
double relative_efficiency(const FitSummary& fit) {
  double sum = 0;
  double count = 0;
  for (const FitSummary::Variable& variable : fit.variables) {
    const inference::Summary& s = variable.summary;
    const double share = s.sd == 0 ? 1 : std::pow(s.sd / s.mcse, 2) / static_cast<double>(fit.chains * fit.draws);
    if (!describes_posterior(variable) || !std::isfinite(share)) continue;
    sum += share;
    ++count;
  }
  return fit.chains > 1 && count > 0 ? sum / count : 1;
}

Loo add_up(const std::vector<inference::LeaveOneOut>& points) {
  Loo loo;
  for (const inference::LeaveOneOut& point : points) {
    loo.elpd += point.elpd;
    loo.effective_parameters += point.lpd - point.elpd;
    loo.pareto_k.push_back(point.pareto_k);
  }
  double squares = 0;
  for (const auto& point : points) squares += std::pow(point.elpd - loo.elpd / static_cast<double>(points.size()), 2);
  loo.standard_error = std::sqrt(squares);
  return loo;
}

void cross_validate(const Draws& draws, int threads, Diagnosis& diagnosis) {
  const FitSummary& fit = diagnosis.summary;
  std::vector<const FitSummary::Variable*> terms;
  for (const FitSummary::Variable& variable : fit.variables) {
    if (variable_of(variable.name) != kLogLikelihood) continue;
    terms.push_back(&variable);
    if (std::isfinite(variable.summary.mean)) continue;
    diagnosis.findings.push_back(
        {fmt::format("{} is not finite in some draws, so there is no cross-validation.", stan_name(variable.name)),
         "Check how generated quantities computes it."});
    return;
  }
  if (terms.empty()) return;
  const double efficiency = relative_efficiency(fit);
  std::vector<inference::LeaveOneOut> points(terms.size());
  run_tasks(terms.size(), threads, [&](size_t i, int /*worker*/) {
    points[i] = inference::leave_one_out(draws.column(terms[i]->column), efficiency);
  });
  const std::vector<double>& shapes = diagnosis.loo.emplace(add_up(points)).pareto_k;
  const double limit = inference::largest_good_pareto_k(fit.chains * fit.draws);
  const size_t high = std::ranges::count_if(shapes, [&](double k) { return k > limit; });
  const size_t highest = std::ranges::max_element(shapes) - shapes.begin();
  const std::string worst =
      fmt::format("the highest is {:.2f}, for {}", shapes[highest], stan_name(terms[highest]->name));
  if (high == 0) {
    diagnosis.findings.push_back({fmt::format("Pareto k is at most {:.2f} for every observation; {}.", limit, worst)});
  } else {
    diagnosis.findings.push_back(
        {fmt::format("Pareto k is above {:.2f} for {}; {}.", limit, counted(high, "observation"), worst),
         "The cross-validation is unreliable. Look for outliers, or refit without each of these observations."});
  }
}

// Scores each variable by the quantile at which its median divergent draw lies.
void locate_divergences(const Draws& draws, Diagnosis& diagnosis) {
  const std::vector<double> divergent = draws.column(*draws.find("divergent__"));
  std::vector<std::pair<double, size_t>> levels;
  for (const FitSummary::Variable& variable : diagnosis.summary.variables) {
    if (!describes_posterior(variable) || !(variable.summary.sd > 0)) continue;
    const std::vector<double> values = draws.column(variable.column);
    if (!is_finite(values)) continue;
    std::vector<double> marked;
    for (size_t i = 0; i < values.size(); ++i) {
      if (divergent[i] >= 1) marked.push_back(values[i]);
    }
    const auto median = marked.begin() + std::ssize(marked) / 2;
    std::ranges::nth_element(marked, median);
    double below = 0;
    for (const double x : values) below += x < *median ? 1 : x == *median ? 0.5 : 0;
    levels.emplace_back(below / static_cast<double>(values.size()), variable.column);
  }
  std::ranges::stable_sort(levels, {}, [](const auto& level) { return -std::abs(level.first - 0.5); });
  for (const auto& level : levels) diagnosis.divergent_columns.push_back(level.second);

  constexpr size_t kFewestToLocate = 5;
  if (levels.empty() || diagnosis.summary.divergences < kFewestToLocate) return;
  const auto [level, column] = levels[0];
  if (std::abs(level - 0.5) < 0.3) return;
  diagnosis.findings.push_back(
      {fmt::format("half of the divergences are in the {} {:.0f}% of the draws of {}.",
                   level < 0.5 ? "lowest" : "highest", std::ceil(100 * std::min(level, 1 - level)),
                   stan_name(draws.names()[column])),
       "If that is the scale of other parameters, make them non-centred."});
}

std::string json_number(double value) {
  if (std::isfinite(value)) return fmt::to_string(value);
  return std::isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity";
}

std::string json_list(const std::vector<double>& values) {
  std::vector<std::string> items;
  for (const double value : values) items.push_back(json_number(value));
  return fmt::format("[{}]", fmt::join(items, ", "));
}

size_t count_warnings(const Diagnosis& diagnosis) {
  return std::ranges::count_if(diagnosis.findings, &Finding::is_warning);
}

}  // namespace

Diagnosis::Diagnosis(const Draws& draws, int threads)
    : summary(summarize(draws, threads)), findings(check_fit(summary)) {
  if (summary.is_approximation) {
    findings.push_back({"these draws come from an approximation, which the checks for chains cannot judge.",
                        "Heed the Pareto k of its run, or use `stanchion sample`."});
  } else if (std::ranges::all_of(summary.variables, [](const auto& v) { return std::isnan(v.summary.rhat); })) {
    findings.push_back({"R-hat is unknown, as the draws are too few, constant or not finite.",
                        "Use more --draws, and check that the chains move."});
  }
  if (summary.divergences > 0) locate_divergences(draws, *this);
  cross_validate(draws, threads, *this);
}

std::string describe(const Loo& loo) {
  return fmt::format("Leave-one-out cross-validation over {}: elpd_loo {:.1f} (standard error {:.1f}), p_loo {:.1f}.",
                     counted(loo.pareto_k.size(), "observation"), loo.elpd, loo.standard_error,
                     loo.effective_parameters);
}

std::string format_diagnosis(const Diagnosis& diagnosis) {
  std::string text = describe_size(diagnosis.summary) + "\n\n";
  for (const Finding& finding : diagnosis.findings) text += format_finding(finding);
  if (diagnosis.loo) text += fmt::format("\n{}\n", describe(*diagnosis.loo));
  const size_t warnings = count_warnings(diagnosis);
  return text + (warnings == 0 ? "\nNo problems found.\n" : fmt::format("\n{}.\n", counted(warnings, "warning")));
}

std::string format_json(const Diagnosis& diagnosis) {
  const FitSummary& fit = diagnosis.summary;
  std::string text =
      fmt::format(R"({{"chains": {}, "draws": {}, "warnings": {})", fit.chains, fit.draws, count_warnings(diagnosis));
  if (fit.has_trajectories) {
    text += fmt::format(R"(, "divergences": {}, "at_max_depth": {}, "ebfmi": {})", fit.divergences, fit.at_max_depth,
                        json_list(fit.ebfmi));
  }
  if (const auto& loo = diagnosis.loo) {
    text +=
        fmt::format(R"(, "loo": {{"elpd": {}, "se": {}, "p": {}, "pareto_k": {}}})", json_number(loo->elpd),
                    json_number(loo->standard_error), json_number(loo->effective_parameters), json_list(loo->pareto_k));
  }
  return text + "}\n";
}

}  // namespace stanchion::run
