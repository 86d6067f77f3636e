#include "run/chain_run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "run/streams.hpp"

namespace stanchion::run {
namespace {

constexpr std::array kStatistics = {"lp__",         "accept_stat__", "stepsize__", "treedepth__",
                                    "n_leapfrog__", "divergent__",   "energy__"};

size_t statistics_count(const SamplePlan& plan) { return plan.fixed_parameters ? 2 : kStatistics.size(); }

}  // namespace

ChainRun::ChainRun(int id, const SamplePlan& plan, Output& output, Observer& observer)
    : id_(id),
      plan_(plan),
      output_(output),
      observer_(observer),
      checkpoint_seconds_(output.checkpoint_seconds()),
      output_random_(output_stream(plan.options.seed, id)) {}

bool ChainRun::prepare(device::PhaseSpace* space) {
  const model::Model& model = *plan_.model;
  if (model.unconstrained_size() > 0) {
    std::function<void(std::span<double>)> set_initial_values;
    if (const io::Data* values = plan_.initial_values(id_)) {
      set_initial_values = [&model, values](std::span<double> point) { model.unconstrain(*values, point); };
    }
    inference::ChainOptions options = plan_.chain_options(id_);
    options.space = space;
    sampler_.emplace(model.unconstrained_size(), options, method_stream(plan_.options.seed, id_), set_initial_values);
  }
  std::optional<std::string> saved = output_.restore(id_);
  if (!saved) return sampler_.has_value();
  inference::Archive archive(std::move(*saved));
  transfer(archive);
  return false;
}

bool ChainRun::try_initial_point(const model::Evaluation& evaluation) {
  using Event = inference::Chain::Event;
  // The sampler is about to move on from the point.
  const auto [point, gradient, space] = sampler_->request();
  inference::Point tried{{point.begin(), point.end()}, {gradient.begin(), gradient.end()}, evaluation.log_density};
  const model::Evaluation attempt{tried.position.data(), tried.gradient.data(), evaluation.log_density,
                                  evaluation.rejected};
  const Event event = sampler_->advance(evaluation.log_density);
  if (!tried.is_finite()) observer_.initial_attempt(id_, attempt, false);
  if (event == Event::kNoInitialPoint) {
    throw Error(explain_initial_failure(*plan_.model, attempt, sampler_->initial_attempts()));
  }
  if (event != Event::kInitialized) return false;
  const inference::Transition& start = sampler_->transition();
  std::ranges::copy(start.gradient, tried.gradient.begin());
  observer_.initial_attempt(id_, {start.point.data(), tried.gradient.data(), start.log_density}, true);
  if (plan_.fixed_parameters) fixed_point_.assign(start.point.begin(), start.point.end());
  return true;
}

void ChainRun::open(Columns& columns, model::DrawWriter& writer) {
  const SampleOptions& options = plan_.options;
  const auto thinned = [&](int64_t iterations) { return (iterations + options.thin - 1) / options.thin; };
  const int64_t warmup_rows = options.save_warmup ? thinned(plan_.warmup) : 0;
  TableInfo info =
      columns.table(TableInfo::Kind::kChain, id_, {kStatistics.begin(), kStatistics.begin() + statistics_count(plan_)},
                    warmup_rows + thinned(options.chain.draws));
  info.warmup_rows = warmup_rows;
  info.device = plan_.device;
  info.precision = plan_.precision;
  if (!plan_.fixed_parameters) info.metric_shape = plan_.shape;
  table_ = output_.open(info);
  if (options.save_diagnostics) open_diagnostics(std::move(info));
  rows_.emplace(columns, writer, *table_, output_random_, 1,
                [this](int64_t /*row*/) { return fmt::format("Chain {}: a draw", id_); });
  stopwatch_ = {};
  if (iterations_ - plan_.warmup == options.chain.draws) finish();
}

void ChainRun::open_diagnostics(TableInfo info) {
  info.kind = TableInfo::Kind::kDiagnostics;
  info.names.resize(info.statistics);
  const std::vector<std::string> names = plan_.model->unconstrained_names();
  info.names.insert(info.names.end(), names.begin(), names.end());
  for (const char* prefix : {"p_", "g_"}) {
    if (plan_.fixed_parameters) break;
    for (const std::string& name : names) info.names.push_back(prefix + name);
  }
  diagnostics_ = output_.open(info);
}

void ChainRun::record() {
  const inference::Transition& transition = sampler_->transition();
  const int thin = plan_.options.thin;
  const int64_t draw = iterations_ - plan_.warmup;
  if (draw == 0) end_warmup();
  if (draw >= 0 ? draw % thin == 0 : plan_.options.save_warmup && iterations_ % thin == 0) {
    write_row(transition);
    if (draw >= 0) check_for_overflow();
  }
  divergences_ += draw >= 0 && transition.divergent;
  end_iteration();
}

void ChainRun::stay() {
  if (iterations_ % plan_.options.thin == 0) write_row({.point = fixed_point_});
  end_iteration();
  if (iterations_ == plan_.options.chain.draws) finish();
}

void ChainRun::write_row(const inference::Transition& transition) {
  const std::array<double, kStatistics.size()> all = {transition.log_density,
                                                      transition.accept_stat,
                                                      transition.step_size,
                                                      static_cast<double>(transition.depth),
                                                      static_cast<double>(transition.leapfrogs),
                                                      static_cast<double>(transition.divergent),
                                                      transition.energy};
  const std::span statistics(all.data(), statistics_count(plan_));
  rows_->write(statistics, transition.point);
  if (!diagnostics_) return;
  std::vector<double>& row = diagnostic_row_;
  row.assign(statistics.begin(), statistics.end());
  row.insert(row.end(), transition.point.begin(), transition.point.end());
  if (!plan_.fixed_parameters) row.insert(row.end(), sampler_->momentum().begin(), sampler_->momentum().end());
  for (const double slope : transition.gradient) row.push_back(-slope);
  diagnostics_->row(row);
}

// A bounded parameter reaches the end of the floating-point range while its logarithm is still moderate.
void ChainRun::check_for_overflow() const {
  constexpr double kNearOverflow = 1e250;
  // Parameters come first, and have at least a column for each coordinate.
  const std::span columns = rows_->last_columns().first(plan_.model->unconstrained_size());
  for (size_t i = 0; i < columns.size(); ++i) {
    if (std::abs(columns[i]) > kNearOverflow)
      inference::fail_as_improper(fmt::format("{} reached {:.0e}", plan_.model->column_names()[i], columns[i]));
  }
}

void ChainRun::end_warmup() {
  warmup_seconds_ = earlier_seconds_ + stopwatch_.seconds();
  table_->end_warmup(sampler_->step_size(), sampler_->metric());
}

void ChainRun::end_iteration() {
  ++iterations_;
  report_progress();
  const double now = stopwatch_.seconds();
  if (checkpoint_seconds_ && now - saved_at_ >= *checkpoint_seconds_) {
    save();
  } else if (now - flushed_at_ >= 1) {  // A slow chain can be looked at while it runs.
    flush();
    flushed_at_ = now;
  }
}

void ChainRun::finish() {
  if (!plan_.fixed_parameters && plan_.options.chain.draws == 0) end_warmup();
  const Ending ending{earlier_seconds_ + stopwatch_.seconds(), warmup_seconds_};
  finished_ = true;
  table_->finish(ending);
  if (diagnostics_) diagnostics_->finish(ending);
  if (checkpoint_seconds_) save();
  rows_.reset();
  table_.reset();
  diagnostics_.reset();
}

void ChainRun::pause() {
  flush();
  if (checkpoint_seconds_) save();
}

void ChainRun::flush() {
  if (finished_) return;
  table_->flush();
  if (diagnostics_) diagnostics_->flush();
}

void ChainRun::save() {
  inference::Archive archive;
  transfer(archive);
  table_->save(archive.bytes());
  saved_at_ = stopwatch_.seconds();
}

void ChainRun::transfer(inference::Archive& archive) {
  double seconds = earlier_seconds_ + stopwatch_.seconds();
  archive | finished_ | iterations_ | divergences_ | output_random_ | seconds | warmup_seconds_ | fixed_point_;
  if (archive.restoring()) earlier_seconds_ = seconds;
  if (!plan_.fixed_parameters && !finished_) sampler_->transfer(archive);
}

}  // namespace stanchion::run
