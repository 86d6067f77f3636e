#include "ranks/relay.hpp"

#include <fmt/core.h>

#include <chrono>
#include <sstream>
#include <utility>

#include "base/system.hpp"
#include "ranks/message.hpp"

namespace stanchion::ranks {
namespace {

constexpr std::chrono::milliseconds kInterval(100);

// A rank's report has these fields, and the leader's answer the first two.
enum Field : uint8_t { kRunning, kStopping, kProgress, kLines };

std::string flag(bool set) { return set ? "yes" : ""; }

}  // namespace

Relay::Relay(Group& group, run::Observer& user, std::vector<int> all_ids, std::function<void()> meet)
    : group_(group), user_(user), all_ids_(std::move(all_ids)), meet_(std::move(meet)), counters_(all_ids_.size()) {}

void Relay::message(run::Topic topic, std::string_view text) {
  if (topic == run::Topic::kNote || topic == run::Topic::kSetup) {
    if (group_.leads()) user_.message(topic, text);
  } else {
    // Counts are of this rank's chains alone.
    queue(fmt::format("Rank {}: {}", group_.seats()[group_.index()].rank, text));
  }
}

void Relay::print(std::string_view line) {
  if (loaded_ || group_.leads()) queue(std::string(line));
}

void Relay::queue(std::string line) {
  if (group_.leads()) return user_.print(line);
  const std::scoped_lock lock(mutex_);
  lines_.push_back(std::move(line));
}

void Relay::begin_stage(const run::Stage& stage) {
  meet_();
  own_ids_ = stage.ids;
  run::Stage whole = stage;
  whole.ids = all_ids_;
  whole.resumed = 0;
  for (const std::string& resumed : group_.gather(std::to_string(stage.resumed))) whole.resumed += std::stoll(resumed);
  if (group_.leads()) user_.begin_stage(whole);
  thread_ = std::jthread([this] {
    try {
      while (exchange()) {
      }
    } catch (...) {
      broken_ = std::current_exception();
      stopping_ = true;
    }
  });
}

void Relay::advance(int id, int64_t steps, int64_t divergences) {
  Counters& counters = counters_[id - all_ids_.front()];
  counters.steps.store(steps, std::memory_order_relaxed);
  counters.divergences.store(divergences, std::memory_order_relaxed);
}

bool Relay::cancelled() const { return stopping_.load(std::memory_order_relaxed) || InterruptGuard::requested(); }

bool Relay::finish(bool failed) {
  if (!thread_.joinable()) return false;
  if (failed) stopping_ = true;
  {
    const std::scoped_lock lock(mutex_);
    finished_ = true;
  }
  finishing_.notify_one();
  thread_.join();
  if (group_.leads()) user_.end_stage();
  if (broken_) std::rethrow_exception(broken_);
  return true;
}

bool Relay::exchange() {
  std::unique_lock lock(mutex_);
  const bool running = !finishing_.wait_for(lock, kInterval, [&] { return finished_; });
  const std::string lines = pack(std::exchange(lines_, {}));
  lock.unlock();
  std::string progress;
  for (const int id : own_ids_) {
    const Counters& counters = counters_[id - all_ids_.front()];
    progress += fmt::format("{} {} {}\n", id, counters.steps.load(), counters.divergences.load());
  }
  std::string answer = show(group_.gather(pack({flag(running), flag(cancelled()), progress, lines})));
  group_.broadcast(answer);
  const std::vector<std::string> fields = unpack(answer);
  if (!fields[kStopping].empty()) stopping_ = true;
  return !fields[kRunning].empty();
}

std::string Relay::show(const std::vector<std::string>& reports) {
  bool running = false;
  bool stopping = false;
  for (const std::string& report : reports) {
    const std::vector<std::string> fields = unpack(report);
    running |= !fields[kRunning].empty();
    stopping |= !fields[kStopping].empty();
    std::istringstream progress(fields[kProgress]);
    int id = 0;
    for (int64_t steps = 0, divergences = 0; progress >> id >> steps >> divergences;)
      user_.advance(id, steps, divergences);
    for (const std::string& line : unpack(fields[kLines])) user_.print(line);
  }
  return pack({flag(running), flag(stopping)});
}

}  // namespace stanchion::ranks
