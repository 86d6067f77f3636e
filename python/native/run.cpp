#include "run.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "arrays.hpp"
#include "base/memory.hpp"
#include "run/precision.hpp"

namespace stanchion::python {
namespace {

using Kind = run::TableInfo::Kind;

class KeptTable : public run::Table {
 public:
  KeptTable(Run& run, size_t index) : run_(run), index_(index) {}

  void row(std::span<const double> values) override { run_.append(index_, values); }
  void end_warmup(double step_size, const inference::Metric& metric) override {
    run_.chains[index_].step_size = step_size;
    run_.chains[index_].metric = metric;
  }
  void finish(const run::Ending& ending) override { run_.chains[index_].ending = ending; }

 private:
  Run& run_;
  size_t index_;
};

class DiscardedTable : public run::Table {
 public:
  void row(std::span<const double> /*values*/) override {}
};

Reals squares(std::vector<double> values, double offset) {
  for (double& value : values) value = (value + offset) * (value + offset);
  const size_t size = values.size();
  return to_numpy(std::move(values), {size});
}

Reals columns_as_rows(const inference::Matrix& a) {
  std::vector<double> values;
  for (size_t j = 0; j < a.columns(); ++j) values.insert(values.end(), a.column(j), a.column(j) + a.rows());
  return to_numpy(std::move(values), {a.columns(), a.rows()});
}

// With the entries of a metric file.
nb::typed<nb::list, nb::typed<nb::dict, nb::str, Reals>> metrics_of(const Run& run) {
  using Form = inference::Metric::Form;
  nb::list metrics;
  for (const Run::Chain& chain : run.chains) {
    const nb::dict entries;
    metrics.append(entries);
    if (!chain.metric) continue;
    const bool dense = run.info.metric_shape == inference::AdaptationOptions::Shape::kDense;
    const inference::Metric metric = dense ? to_dense(*chain.metric) : *chain.metric;
    entries["stepsize"] = to_numpy({chain.step_size}, {});
    entries["inv_metric"] = metric.form == Form::kDense ? columns_as_rows(metric.inverse()) : squares(metric.scale, 0);
    if (metric.form != Form::kLowRank) continue;
    entries["low_rank_variances"] = squares(metric.stretch, 1);
    entries["low_rank_axes"] = columns_as_rows(metric.columns);
  }
  return metrics;
}

Reals table_of(const Run& run) {
  return {run.values.get(), {run.chains.size(), run.capacity, run.info.names.size()}, hold(run.values)};
}

template <class Field>
auto of_each_chain(Field field) {
  return [field](const Run& run) {
    std::vector<std::decay_t<std::invoke_result_t<Field, const Run::Chain&>>> values;
    values.reserve(run.chains.size());
    for (const Run::Chain& chain : run.chains) values.push_back(std::invoke(field, chain));
    return values;
  };
}

}  // namespace

Run::Run(Kind kind, int first_id, int tables, size_t point_size)
    : chains(tables), kind_(kind), first_id_(first_id), point_size_(point_size) {
  for (Chain& chain : chains) chain.initial_point.resize(point_size, std::numeric_limits<double>::quiet_NaN());
}

std::unique_ptr<run::Table> Run::open(const run::TableInfo& opened) {
  if (opened.kind != kind_) return std::make_unique<DiscardedTable>();
  {
    const std::lock_guard lock(opening_);
    if (!values) {
      info = opened;
      // An optimiser seldom takes all the iterations that it may.
      allocate(kind_ == Kind::kOptimum ? 1 : opened.rows);
    }
  }
  return std::make_unique<KeptTable>(*this, chains.size() == 1 ? 0 : opened.id - first_id_);
}

void Run::initial_attempt(int id, const model::Evaluation& evaluation, bool accepted) {
  if (!accepted || kind_ != Kind::kChain || !evaluation.point) return;
  std::copy_n(evaluation.point, point_size_, chains.at(id - first_id_).initial_point.begin());
}

void Run::append(size_t chain, std::span<const double> row) {
  size_t& rows = chains[chain].rows;
  if (rows == capacity) {
    if (chains.size() > 1) throw InternalError("a chain has more rows than its run announced");
    const std::shared_ptr<double[]> full = values;
    allocate(2 * rows + 1);
    std::copy_n(full.get(), rows * row.size(), values.get());
  }
  std::ranges::copy(row, values.get() + (chain * capacity + rows++) * row.size());
}

void Run::allocate(size_t rows) {
  const size_t width = chains.size() * info.names.size();
  require_memory(static_cast<double>(rows) * static_cast<double>(width * sizeof(double)), "keeping the draws");
  values.reset(new double[rows * width]);
  capacity = rows;
}

Job start_run(std::shared_ptr<Run> run, std::shared_ptr<Mailbox> prints, std::function<void(Run&)> method) {
  const auto work = [run, method = std::move(method)](Watcher&) {
    try {
      method(*run);
    } catch (const run::Interrupted&) {  // Python asked for it, and decides what becomes of the rows.
    }
    return deliver(run);
  };
  return Job(work, std::move(prints), std::move(run));
}

void bind_runs(nb::module_& module) {
  nb::class_<Run>(module, "Run")
      .def("table", table_of)
      .def("metrics", metrics_of)
      .def_prop_ro("columns", [](const Run& run) { return run.info.names; })
      .def_prop_ro("statistics", [](const Run& run) { return run.info.statistics; })
      .def_prop_ro("warmup_rows", [](const Run& run) { return run.info.warmup_rows; })
      .def_prop_ro("device", [](const Run& run) { return run.info.device; })
      .def_prop_ro("precision", [](const Run& run) { return run::name_of(run.info.precision); })
      .def_prop_ro("rows", of_each_chain(&Run::Chain::rows))
      .def_prop_ro("initial_points", of_each_chain(&Run::Chain::initial_point))
      .def_prop_ro("step_sizes", of_each_chain(&Run::Chain::step_size))
      .def_prop_ro("seconds", of_each_chain([](const Run::Chain& chain) { return chain.ending.seconds; }))
      .def_prop_ro("warmup_seconds", of_each_chain([](const Run::Chain& chain) { return chain.ending.warmup_seconds; }))
      .def_prop_ro("note", [](const Run& run) { return run.chains.at(0).ending.note; })
      .def_prop_ro("pareto_k", [](const Run& run) { return run.outcome.pareto_k; })
      .def_prop_ro("converged", [](const Run& run) { return run.outcome.converged; })
      .def_prop_ro("iterations", [](const Run& run) { return run.outcome.iterations; })
      .def_prop_ro("elbo", [](const Run& run) { return run.outcome.elbo; });
}

}  // namespace stanchion::python
