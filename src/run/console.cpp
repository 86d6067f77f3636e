#include "run/console.hpp"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <utility>

namespace stanchion::run {

void Console::print(std::string_view line) {
  const std::scoped_lock lock(mutex_);
  redraw(std::string(line) + '\n', status_);
}

void Console::begin_stage(const Stage& stage) {
  if (!guard_) guard_.emplace();
  progress_.emplace(stage);
  thread_ = std::jthread([this](const std::stop_token& stop) { show_until(stop); });
}

void Console::end_stage() noexcept { thread_ = {}; }

void Console::optimizer_iteration(const OptimizerIteration& iteration) {
  progress_->set_objective(iteration.to.log_density);
}

void Console::advi_iteration(const inference::AdviIteration& iteration) {
  if (iteration.elbo) progress_->set_objective(*iteration.elbo);
}

void Console::show_until(const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any sleeper;
  // Plain lines grow rarer, so that a run of days leaves a short log.
  double next_line = 1;
  while (!sleeper.wait_for(lock, stop, std::chrono::milliseconds(100), [&] { return stop.stop_requested(); })) {
    if (const int width = terminal_width(); width > 0) {
      status(progress_->bars(width));
    } else if (const double elapsed = progress_->seconds(); elapsed >= next_line) {
      print(progress_->overview());
      next_line = elapsed + std::clamp(elapsed / 2, 2.0, 300.0);
    }
  }
  status("");
}

void Console::status(std::string lines) {
  const std::scoped_lock lock(mutex_);
  redraw({}, std::move(lines));
}

void Console::redraw(std::string_view above, std::string status) {
  std::string text;
  // Up to the start of the old status, and erase from there.
  if (!status_.empty()) text = "\r\x1b[" + std::to_string(std::ranges::count(status_, '\n')) + "A\x1b[J";
  status_ = std::move(status);
  text.append(above).append(status_);
  std::fwrite(text.data(), 1, text.size(), stderr);  // A run goes on even if nobody can read its messages.
}

}  // namespace stanchion::run
