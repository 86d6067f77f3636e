#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <ctime>

#include "base/error.hpp"
#include "base/system.hpp"
#include "cli/commands.hpp"
#include "model/mixed.hpp"
#include "ranks/job.hpp"
#include "run/console.hpp"

namespace stanchion::cli {
namespace {

using Points = std::vector<std::vector<double>>;

constexpr size_t kLargestDefaultBatch = 8;
constexpr double kEvaluationsInAFit = 50'000;

struct Batch {
  explicit Batch(const Points& points) : gradients(points) {
    for (size_t i = 0; i < points.size(); ++i) evaluations.push_back({points[i].data(), gradients[i].data()});
  }
  Points gradients;
  std::vector<model::Evaluation> evaluations;
};

// Python's spellings, with a point in whole numbers so that readers keep them real.
std::string json_number(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  const std::string text = fmt::format("{}", value);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string json_result(const model::Evaluation& evaluation, std::span<const double> gradient) {
  if (evaluation.rejected) return R"({"rejected": true})";
  std::vector<std::string> entries(gradient.size());
  std::ranges::transform(gradient, entries.begin(), json_number);
  return fmt::format(R"({{"lp": {}, "gradient": [{}]}})", json_number(evaluation.log_density),
                     fmt::join(entries, ", "));
}

// Processor time leaves out other programs on a busy machine, but is the whole story only for one CPU thread.
double now(bool processor_time) {
  if (processor_time) return static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

double median_seconds(model::Evaluator& evaluator, const std::vector<double>& point, int chains, bool processor_time) {
  constexpr double kShortestRound = 0.03;
  Points points(chains, point);
  for (int chain = 1; chain < chains; ++chain) {
    for (double& x : points[chain]) x += 1e-6 * chain / chains;
  }
  Batch batch(points);
  const auto time_calls = [&](int64_t calls) {
    const double start = now(processor_time);
    for (int64_t i = 0; i < calls; ++i) evaluator.evaluate(batch.evaluations);
    return now(processor_time) - start;
  };
  time_calls(1);  // The first batch of a new size may set things up.
  int64_t calls = 1;
  while (time_calls(calls) < kShortestRound) calls *= 2;
  std::array<double, 5> rounds{};
  for (double& seconds : rounds) seconds = time_calls(calls) / static_cast<double>(calls);
  std::ranges::sort(rounds);
  return rounds[rounds.size() / 2];
}

std::string compare_with_float64(const model::MixedGradient& mixed, const Points& points, const Batch& batch) {
  Batch exact(points);
  mixed.exact_evaluator()->evaluate(exact.evaluations);
  double density_error = 0;
  double gradient_error = 0;
  int same = 0;
  for (size_t i = 0; i < points.size(); ++i) {
    if (batch.evaluations[i].rejected) continue;
    if (exact.evaluations[i].rejected)
      throw model::PrecisionRefused(fmt::format("only float64 rejects point {}", i + 1));
    density_error =
        std::fmax(density_error, std::abs(batch.evaluations[i].log_density - exact.evaluations[i].log_density));
    same += batch.evaluations[i].log_density == exact.evaluations[i].log_density &&
            batch.gradients[i] == exact.gradients[i];
    for (size_t k = 0; k < points[i].size(); ++k) {
      gradient_error = std::fmax(gradient_error, std::abs(batch.gradients[i][k] - exact.gradients[i][k]));
    }
  }
  const std::string errors =
      fmt::format("Against float64, the log density is off by up to {:.2g}, and the gradient by up to {:.2g}.",
                  density_error, gradient_error);
  if (same == 0) return errors;
  return fmt::format("{}\nAt {} of the points it is float64's own, as where float32 overflows or fails a check.",
                     errors, same);
}

void print_points(const LogProbOptions& options, const ranks::Job& job) {
  run::Console console;
  const Points points = io::read_rows(options.points);
  const auto loaded = job.load(options.inputs, options.seed, options.threads, console);
  const run::LoadedModel& model = *loaded;
  if (!points.empty() && points[0].size() != model->unconstrained_size()) {
    throw Error(fmt::format("the points in '{}' have size {}, but the program's unconstrained size is {}",
                            options.points, points[0].size(), model->unconstrained_size()));
  }
  const size_t batch_size =
      options.chains > 0 ? options.chains : std::clamp<size_t>(points.size(), 1, kLargestDefaultBatch);
  const auto gradient = model.gradient({.device = options.device,
                                        .chains = static_cast<int>(batch_size),
                                        .evaluations = options.time ? kEvaluationsInAFit : 1,
                                        .require_device = options.require_device,
                                        .threads = options.threads > 0 ? options.threads : core_count(),
                                        .precision = options.precision,
                                        .shard = options.only_shard.first - 1,
                                        .shards = options.only_shard.second},
                                       {});
  console.print(run::describe_device(*gradient));
  const auto evaluator = gradient->evaluator();
  Batch batch(points);
  for (size_t first = 0; first < points.size(); first += batch_size) {
    evaluator->evaluate(std::span(batch.evaluations).subspan(first, std::min(batch_size, points.size() - first)));
  }
  if (const auto* mixed = model::as_mixed(gradient.get())) console.print(compare_with_float64(*mixed, points, batch));

  std::vector<std::string> results;
  std::string timing;
  for (size_t i = 0; i < points.size(); ++i) {
    const model::Evaluation& evaluation = batch.evaluations[i];
    results.push_back(json_result(evaluation, batch.gradients[i]));
    if (evaluation.rejected) {
      console.print(fmt::format("Point {} was rejected:\n{}", i + 1, model->explain_rejection(points[i])));
    } else if (options.time && timing.empty() && std::isfinite(evaluation.log_density)) {
      const bool one_thread = gradient->device == "cpu" && options.threads == 1;
      timing = fmt::format(R"(, "gradient_seconds": {:.4g})",
                           median_seconds(*evaluator, points[i], std::max(options.chains, 1), one_thread));
    }
  }
  fmt::print("{{\"unconstrained\": {}, \"columns\": {}, \"points\": [{}]{}}}\n", model->unconstrained_size(),
             model->column_names().size(), fmt::join(results, ", "), timing);
}

}  // namespace

void log_prob(const LogProbOptions& options) {
  ranks::run_job(options.shard, [&](const ranks::Job& job) { print_points(options, job); });
}

}  // namespace stanchion::cli
