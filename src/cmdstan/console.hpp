// What a built model says while it runs. Clients parse these lines for progress, times and success.
#pragma once

#include <chrono>
#include <map>
#include <mutex>

#include "cmdstan/invocation.hpp"
#include "run/observer.hpp"

namespace stanchion::cmdstan {

// Prints whole lines to stdout, at once. Any thread may call it.
void say(std::string_view lines);

// Also writes the diagnostic files of ADVI, Laplace and Pathfinder, which no table holds.
class Console : public run::Observer {
 public:
  explicit Console(const Invocation& invocation);

  void message(run::Topic topic, std::string_view text) override;
  void print(std::string_view line) override { say(line); }
  void begin_stage(const run::Stage& stage) override { stage_ = stage; }
  void end_stage() noexcept override;
  void advance(int id, int64_t steps, int64_t divergences) override;
  void optimizer_iteration(const run::OptimizerIteration& step) override;
  void advi_iteration(const inference::AdviIteration& step) override;
  void curvature(const inference::Point& mode, const std::vector<inference::Vector>& columns) override;

  bool has_started() const { return !stage_.ids.empty(); }
  // Once the method has ended.
  void write_traces() const;

 private:
  void show_iteration(std::string_view prefix, int64_t step, std::string_view phase) const;
  void trace_path(const run::OptimizerIteration& step);

  const Invocation& invocation_;
  int refresh_;
  bool several_;
  bool is_pathfinder_;
  bool traces_paths_;
  run::Stage stage_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::string last_row_;  // The optimiser's, unless it was shown.
  std::string elbo_trace_;
  std::mutex mutex_;
  std::map<int, std::string> path_traces_;
};

}  // namespace stanchion::cmdstan
