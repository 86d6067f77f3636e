#include "cmdstan/console.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <utility>

#include "base/system.hpp"
#include "cmdstan/messages.hpp"
#include "io/json_text.hpp"

namespace stanchion::cmdstan {
namespace {

using StageKind = run::Stage::Kind;

void write_json(const std::string& path, std::string_view members) {
  File(path, File::Mode::kReplace).write(fmt::format("{{\n{}\n}}\n", members));
}

std::string describe_move(const run::OptimizerIteration& step) {
  double distance = 0;
  for (size_t i = 0; i < step.to.position.size(); ++i)
    distance += std::pow(step.to.position[i] - step.from.position[i], 2);
  return fmt::format("{:8} {:13.6g} {:13.6g} {:13.6g} {:8}", step.iteration, step.to.log_density, std::sqrt(distance),
                     std::sqrt(inference::dot(step.to.gradient, step.to.gradient)), step.evaluations);
}

}  // namespace

void say(std::string_view lines) {
  const std::string text = fmt::format("{}\n", lines);
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

Console::Console(const Invocation& invocation)
    : invocation_(invocation),
      refresh_(invocation.output("refresh").integer()),
      several_(invocation.chains() > 1),
      is_pathfinder_(invocation.method().value == "pathfinder"),
      traces_paths_(is_pathfinder_ && (invocation.method()["save_single_paths"].is_true() ||
                                       !invocation.output("diagnostic_file").value.empty())) {}

void Console::message(run::Topic topic, std::string_view text) {
  if (topic == run::Topic::kRejection) {
    std::fputs((as_run_message(text) + '\n').c_str(), stderr);
  } else if (topic == run::Topic::kWarning || (refresh_ > 0 && !text.starts_with("Seed "))) {  // The echo has the seed.
    say(stage_.kind == StageKind::kPaths ? as_start_message(text) : as_run_message(text));
  }
}

void Console::end_stage() noexcept {
  if (!last_row_.empty()) std::puts(last_row_.c_str());
  last_row_.clear();
}

void Console::show_iteration(std::string_view prefix, int64_t step, std::string_view phase) const {
  say(fmt::format("{}Iteration: {:{}} / {} [{:3}%]  ({})", prefix, step, fmt::formatted_size("{}", stage_.steps),
                  stage_.steps, 100 * step / stage_.steps, phase));
}

void Console::advance(int id, int64_t steps, int64_t /*divergences*/) {
  if (refresh_ == 0 || steps == 0) return;
  if (stage_.kind == StageKind::kTuning && steps % refresh_ == 0) show_iteration("", steps, "Adaptation");
  if (stage_.kind != StageKind::kSampling) return;
  const bool warming_up = steps <= stage_.warmup;
  const int64_t in_phase = warming_up ? steps : steps - stage_.warmup;
  if (in_phase != 1 && in_phase % refresh_ != 0 && steps != stage_.steps) return;
  show_iteration(several_ ? fmt::format("Chain [{}] ", id) : "", steps, warming_up ? "Warmup" : "Sampling");
}

void Console::optimizer_iteration(const run::OptimizerIteration& step) {
  if (traces_paths_) trace_path(step);
  if (refresh_ == 0) return;
  if (is_pathfinder_) {
    if (step.iteration == 0)
      say(fmt::format("Path [{}] :Initial log joint density = {:f}", step.id, step.to.log_density));
  } else if (step.iteration == 0) {
    say(fmt::format("Initial log joint probability = {:g}", step.to.log_density));
    say("    Iter      log prob        ||dx||      ||grad||  # evals");
  } else {
    last_row_ = describe_move(step);
    if (step.iteration % refresh_ == 0) say(std::exchange(last_row_, ""));
  }
}

void Console::trace_path(const run::OptimizerIteration& step) {
  const std::lock_guard lock(mutex_);
  std::string& trace = path_traces_[step.id];
  trace += fmt::format(R"({0}  "{1}" : {{"iter" : {1}, "unconstrained_parameters" : {2}, "grads" : {3}}})",
                       trace.empty() ? "" : ",\n", step.iteration, io::json_list(step.to.position),
                       io::json_list(step.to.gradient));
}

void Console::advi_iteration(const inference::AdviIteration& step) {
  if (step.tuning) return;
  if (step.iteration == 1 && refresh_ > 0) say("  iter             ELBO   delta_ELBO_mean   delta_ELBO_med");
  if (!step.elbo) return;
  const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  elbo_trace_ += fmt::format("{},{:.3f},{:.{}g}\n", step.iteration, seconds, *step.elbo, invocation_.digits());
  if (refresh_ == 0) return;
  say(fmt::format("{:6} {:16.3f} {:17.3f} {:16.3f}", step.iteration, *step.elbo, step.mean_change, step.median_change));
}

void Console::curvature(const inference::Point& mode, const std::vector<inference::Vector>& columns) {
  const std::string& path = invocation_.output("diagnostic_file").value;
  if (path.empty()) return;
  std::vector<std::string> hessian;
  for (inference::Vector column : columns) {
    for (double& element : column) element = -element;
    hessian.push_back(io::json_list(column));
  }
  write_json(tagged(path, "", ".json"), fmt::format("  \"lp_mode\" : {},\n  \"gradient\" : {},\n  \"Hessian\" : [{}]",
                                                    io::json_number(mode.log_density), io::json_list(mode.gradient),
                                                    fmt::join(hessian, ",\n    ")));
}

void Console::write_traces() const {
  const std::string& path = invocation_.output("diagnostic_file").value;
  if (!path.empty() && !elbo_trace_.empty()) {
    File(tagged(path, "", ".csv"), File::Mode::kReplace).write("# iter,time_in_seconds,ELBO\n" + elbo_trace_);
  }
  if (!traces_paths_) return;
  const std::vector<std::string> files =
      invocation_.chain_files(path.empty() ? invocation_.output("file").value : path, several_ ? "_path" : "", ".json");
  for (const auto& [id, trace] : path_traces_) write_json(files.at(id - invocation_["id"].integer()), trace);
}

}  // namespace stanchion::cmdstan
