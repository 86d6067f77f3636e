#include "run/progress.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "base/system.hpp"

namespace stanchion::run {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMostBars = 12;

std::string clock_time(double seconds) {
  const auto whole = static_cast<int64_t>(seconds);
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string divergence_note(int64_t count) { return count > 0 ? fmt::format(", {} divergent", count) : ""; }

}  // namespace

Progress::Progress(Console& console, int chains, int64_t warmup, int64_t draws, int64_t resumed)
    : console_(console),
      warmup_(warmup),
      iterations_(std::max<int64_t>(warmup + draws, 1)),
      resumed_fraction_(static_cast<double>(resumed) / static_cast<double>(iterations_) / chains),
      chains_(chains),
      thread_([this](const std::stop_token& stop) { show_until(stop); }) {}

void Progress::update(int chain, int64_t iterations, int64_t divergences) {
  chains_[chain - 1].iterations.store(iterations, std::memory_order_relaxed);
  chains_[chain - 1].divergences.store(divergences, std::memory_order_relaxed);
}

void Progress::show_until(const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any sleeper;
  // Plain lines grow rarer, so that a run of days leaves a short log.
  std::chrono::steady_clock::duration next_line = 1s;
  while (!sleeper.wait_for(lock, stop, 100ms, [&] { return stop.stop_requested(); })) {
    const auto elapsed = std::chrono::steady_clock::now() - start_;
    if (const int width = terminal_width(); width > 0) {
      console_.status(bars(width));
    } else if (elapsed >= next_line) {
      console_.message(overview());
      next_line = elapsed + std::clamp<decltype(next_line)>(elapsed / 2, 2s, 5min);
    }
  }
  console_.status("");
}

Progress::Totals Progress::totals(size_t first, size_t end) const {
  Totals totals;
  for (size_t i = first; i < end; ++i) {
    const int64_t done = chains_[i].iterations;
    totals.fraction += static_cast<double>(done) / static_cast<double>(iterations_) / static_cast<double>(end - first);
    totals.divergences += chains_[i].divergences;
    totals.warming_up |= done < warmup_;
  }
  return totals;
}

std::string Progress::bars(int width) const {
  const int length = std::clamp(width - 45, 5, 40);
  std::string text;
  const auto add_line = [&](const std::string& line) { text += line.substr(0, width - 1) + '\n'; };
  for (size_t i = 0; i < chains_.size() && chains_.size() <= kMostBars; ++i) {
    const Totals chain = totals(i, i + 1);
    add_line(fmt::format("Chain {:<2} [{:<{}}] {:3}% {}{}", i + 1,
                         std::string(static_cast<size_t>(chain.fraction * length), '='), length,
                         static_cast<int>(100 * chain.fraction),
                         chain.fraction == 1 ? "done"
                         : chain.warming_up  ? "warm-up"
                                             : "sampling",
                         divergence_note(chain.divergences)));
  }
  add_line(overview());
  return text;
}

std::string Progress::overview() const {
  const Totals all = totals(0, chains_.size());
  const double elapsed = std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  std::string line = fmt::format("Progress: {}% after {}", static_cast<int>(100 * all.fraction), clock_time(elapsed));
  const double gained = all.fraction - resumed_fraction_;
  if (gained >= 0.01) line += fmt::format(", about {} left", clock_time(elapsed * (1 - all.fraction) / gained));
  return line + divergence_note(all.divergences);
}

}  // namespace stanchion::run
