// Work on a thread of its own. That thread never touches Python, which polls it for messages and progress.
#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "module.hpp"
#include "run/observer.hpp"
#include "run/progress.hpp"

namespace stanchion::python {

enum class Channel : uint8_t { kPrint, kWarning, kRemark };
using Messages = nb::typed<nb::list, nb::typed<nb::tuple, Channel, nb::str>>;

// Any thread may post.
class Mailbox {
 public:
  void post(Channel channel, std::string_view text);
  void move_to(nb::list& list);

 private:
  std::mutex mutex_;
  std::vector<std::pair<Channel, std::string>> messages_;
};

class Watcher : public run::Observer {
 public:
  void message(run::Topic topic, std::string_view text) override;
  void print(std::string_view line) override { mailbox.post(Channel::kPrint, line); }
  void begin_stage(const run::Stage& stage) override;
  void end_stage() noexcept override;
  void advance(int id, int64_t steps, int64_t divergences) override { progress_->update(id, steps, divergences); }
  void optimizer_iteration(const run::OptimizerIteration& iteration) override;
  void advi_iteration(const inference::AdviIteration& iteration) override;
  bool cancelled() const override { return cancelled_.load(std::memory_order_relaxed); }

  void cancel() { cancelled_ = true; }
  // Null between stages.
  std::shared_ptr<const run::Progress> progress();

  Mailbox mailbox;

 private:
  std::atomic<bool> cancelled_ = false;
  std::mutex mutex_;
  std::shared_ptr<run::Progress> progress_;  // Changed only between stages, under the mutex.
};

class Job {
 public:
  // Makes Python's form of the result, with the GIL held.
  using Delivery = std::function<nb::object()>;

  // The job may be dropped while it runs, so `work` must own all that it uses, and hold no Python object. `prints` has
  // those of a model, which outlives its jobs.
  explicit Job(std::function<Delivery(Watcher&)> work, std::shared_ptr<Mailbox> prints = {},
               std::shared_ptr<Watcher> watcher = std::make_shared<Watcher>());

  // Whether the work has ended.
  bool wait(double seconds) const;
  // Throws what the work threw.
  nb::object result() const { return ending_.get()(); }
  Messages messages();
  Watcher& watcher() { return *watcher_; }

 private:
  std::shared_ptr<Watcher> watcher_;
  std::shared_ptr<Mailbox> prints_;
  std::shared_future<Delivery> ending_;
};

template <class Value>
Job::Delivery deliver(Value value) {
  return [value = std::move(value)] { return nb::cast(value); };
}

}  // namespace stanchion::python
