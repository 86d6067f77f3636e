// The command line's observer: messages and progress on stderr, and Ctrl-C.
#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

#include "base/system.hpp"
#include "run/observer.hpp"
#include "run/progress.hpp"

namespace stanchion::run {

// From the first stage until it is destroyed, Ctrl-C cancels the run. Before that it ends the process.
class Console : public Observer {
 public:
  void message(Topic /*topic*/, std::string_view text) override { print(text); }
  // Above the progress bars, if there are any.
  void print(std::string_view line) override;
  void begin_stage(const Stage& stage) override;
  void end_stage() noexcept override;
  void advance(int id, int64_t steps, int64_t divergences) override { progress_->update(id, steps, divergences); }
  void optimizer_iteration(const OptimizerIteration& iteration) override;
  void advi_iteration(const inference::AdviIteration& iteration) override;
  bool cancelled() const override { return guard_ && InterruptGuard::requested(); }

  // Since the last stage began.
  double stage_seconds() const { return progress_->seconds(); }

 private:
  void show_until(const std::stop_token& stop);
  // Replaces the lines at the bottom of a terminal.
  void status(std::string lines);
  void redraw(std::string_view above, std::string status);

  std::mutex mutex_;
  std::string status_;
  std::optional<InterruptGuard> guard_;
  std::optional<Progress> progress_;
  std::jthread thread_;  // Last, so that it stops first.
};

}  // namespace stanchion::run
