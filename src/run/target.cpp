#include "run/target.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/memory.hpp"
#include "run/density.hpp"

namespace stanchion::run {
namespace {

constexpr int kMostInitialAttempts = 100;
constexpr std::string_view kNoResult = "interrupted before there was a result";

}  // namespace

Target::Target(const LoadedModel& model, const MethodOptions& options, const Work& work, Observer& observer)
    : model(model), options(options), observer(observer), initial_values_(options.initial_values, work.starts, *model) {
  if (model->unconstrained_size() == 0) {
    throw Error("the program has no parameters. Sample from it to run its generated quantities");
  }
  const auto size = static_cast<double>(model->unconstrained_size());
  if (work.dense) require_memory(size * size * sizeof(double), fmt::format("a dense matrix for {} parameters", size));
  gradient = model.gradient(options.request(work.batch, work.batches, work.starts), work.terms);
  observer.message(Topic::kSetup, describe_device(*gradient));
  if (work.rows > 0)
    columns_.emplace(model, options, Columns::Work{gradient.get(), work.rows > 1 ? kDrawsInABatch : 1, work.rows},
                     observer);
  observer.message(Topic::kSetup, fmt::format("Seed {}", options.seed));
  stopwatch = {};
}

Target::Probe::Probe(const Target& target, std::unique_ptr<model::Evaluator> evaluator)
    : density([this](std::span<inference::Point> points) { evaluate(points); }),
      target_(target),
      evaluator_(std::move(evaluator)) {}

void Target::Probe::evaluate(std::span<inference::Point> points) {
  const size_t stride = target_.gradient->batched ? kPointsInABatch : 1;
  for (size_t first = 0; first < points.size(); first += stride) {
    if (target_.observer.cancelled()) throw Interrupted(kNoResult);
    evaluate_points(*evaluator_, points.subspan(first, std::min(stride, points.size() - first)));
  }
  evaluations += std::ssize(points);
}

inference::Point Target::Probe::initial_point(int id, Random& random) {
  const LoadedModel& model = target_.model;
  const MethodOptions& options = target_.options;
  evaluations = 1;
  inference::Point point{.gradient = inference::Vector(model->unconstrained_size())};
  model::Evaluation evaluation;
  int attempts = 0;
  for (; attempts < kMostInitialAttempts; ++attempts) {
    if (target_.observer.cancelled()) throw Interrupted(kNoResult);
    inference::Vector position(model->unconstrained_size());
    for (double& x : position) x = std::lerp(-options.init_radius, options.init_radius, random.uniform());
    if (const io::Data* values = target_.initial_values_.find(id - options.first_id))
      model->unconstrain(*values, position);
    if (position == point.position) break;  // Nothing is left to chance.
    point.position = std::move(position);
    evaluation = {point.position.data(), point.gradient.data()};
    evaluator_->evaluate({&evaluation, 1});
    point.log_density = evaluation.log_density;
    const bool accepted = !evaluation.rejected && point.is_finite();
    target_.observer.initial_attempt(id, evaluation, accepted);
    if (accepted) return point;
  }
  throw Error(explain_initial_failure(*model, evaluation, attempts));
}

TableInfo Target::table(TableInfo::Kind kind, int id, std::vector<std::string> statistics, int64_t rows) const {
  TableInfo info = columns_->table(kind, id, std::move(statistics), rows);
  info.device = gradient->device;
  info.precision = gradient->precision;
  return info;
}

void Target::write(Output& output, const TableInfo& info, const std::function<Ending(RowWriter&)>& fill) {
  if (!std::exchange(output_begun_, true)) output.begin(model);
  fill_table(*columns_, output, info, options.seed, [](int64_t /*row*/) { return "A draw"; }, fill);
}

}  // namespace stanchion::run
