// Summaries and checks of draws that Python holds.
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "arrays.hpp"
#include "job.hpp"
#include "run/html_report.hpp"
#include "run/options.hpp"

namespace stanchion::python {
namespace {

constexpr size_t kRowsShown = 100;

struct Tables {
  using Source = nb::ndarray<const double, nb::ndim<3>, nb::device::cpu>;

  Tables(const Source& source, const std::vector<size_t>& columns, const std::vector<std::string>& names,
         const std::string& method, int max_depth) {
    const WithoutGil released;
    if (columns.empty() || columns.size() != names.size() || std::ranges::max(columns) >= source.shape(2)) {
      throw Error("the draws do not have the columns to summarise");
    }
    const auto values = source.view();
    std::vector<run::ChainDraws> chains;
    for (size_t chain = 0; chain < values.shape(0); ++chain) {
      io::CsvTable table{{{"method", method}, {"max_depth", std::to_string(max_depth)}}, names, names.size()};
      table.values.reserve(values.shape(1) * columns.size());
      for (size_t row = 0; row < values.shape(1); ++row) {
        for (const size_t column : columns) table.values.push_back(values(chain, row, column));
      }
      chains.emplace_back(std::move(table)).first_row = 0;  // ADVI's mean is not among them.
    }
    draws = std::make_shared<run::Draws>(std::move(chains));
  }

  std::shared_ptr<const run::Draws> draws;
};

int every_core() { return run::RunOptions().thread_count(); }

Job summarize(const Tables& tables) {
  return Job([draws = tables.draws](Watcher&) { return deliver(run::summarize(*draws, every_core())); });
}

Job diagnose(const Tables& tables) {
  return Job(
      [draws = tables.draws](Watcher&) { return deliver(format_diagnosis(run::Diagnosis(*draws, every_core()))); });
}

Job report(const Tables& tables, const std::string& title, const std::vector<std::string>& names) {
  return Job([draws = tables.draws, title, names](Watcher&) {
    return deliver(html_report(*draws, run::Diagnosis(*draws, every_core()), title, names));
  });
}

std::vector<std::string> names_of(const run::FitSummary& fit) {
  std::vector<std::string> names;
  for (const auto& variable : fit.variables) names.push_back(run::stan_name(variable.name));
  return names;
}

Reals table_of(const run::FitSummary& fit) {
  constexpr size_t kStatistics = 9;
  std::vector<double> cells;
  for (const auto& variable : fit.variables) {
    const inference::Summary& s = variable.summary;
    const auto& [low, middle, high] = s.quantiles;
    const std::array<double, kStatistics> row{s.mean, s.sd, s.mcse, low, middle, high, s.ess_bulk, s.ess_tail, s.rhat};
    cells.insert(cells.end(), row.begin(), row.end());
  }
  return to_numpy(std::move(cells), {fit.variables.size(), kStatistics});
}

std::vector<std::string> warnings_of(const run::FitSummary& fit) {
  std::vector<std::string> warnings;
  for (const run::Finding& finding : check_fit(fit)) {
    if (finding.is_warning()) warnings.push_back(finding.text + ' ' + finding.advice);
  }
  return warnings;
}

}  // namespace

void bind_summaries(nb::module_& module) {
  nb::class_<run::FitSummary>(module, "Summary")
      .def_prop_ro("names", names_of)
      .def_prop_ro("warnings", warnings_of)
      .def_prop_ro("text", [](const run::FitSummary& fit) { return format_report(fit, kRowsShown); })
      .def("table", table_of);
  nb::class_<Tables>(module, "Tables")
      .def(nb::init<const Tables::Source&, const std::vector<size_t>&, const std::vector<std::string>&,
                    const std::string&, int>())
      .def("summarize", summarize)
      .def("diagnose", diagnose)
      .def("report", report);
  module.def("stan_name", run::stan_name);
}

}  // namespace stanchion::python
