#include "job.hpp"

#include <nanobind/stl/string.h>

#include <chrono>
#include <thread>

namespace stanchion::python {
namespace {

// Held by a job's thread for as long as that works.
using Token = std::shared_ptr<Watcher>;

// The process has one exit, so this is global. The GIL guards it.
std::vector<std::weak_ptr<Token>> started;

// The library's static objects must outlast the jobs of daemon threads, and those that Ctrl-C left behind. An endless
// loop uses none of them, so it is not waited for.
void stop_jobs_at_exit() {
  using namespace std::chrono_literals;
  for (const auto& job : started) {
    if (const auto token = job.lock()) (*token)->cancel();
  }
  const auto deadline = std::chrono::steady_clock::now() + 5s;
  for (const auto& job : started) {
    while (!job.expired() && std::chrono::steady_clock::now() < deadline) std::this_thread::sleep_for(1ms);
  }
}

}  // namespace

void Mailbox::post(Channel channel, std::string_view text) {
  const std::lock_guard lock(mutex_);
  messages_.emplace_back(channel, text);
}

void Mailbox::move_to(nb::list& list) {
  std::unique_lock lock(mutex_);
  const auto taken = std::exchange(messages_, {});
  lock.unlock();
  for (const auto& [channel, text] : taken) list.append(nb::make_tuple(channel, to_text(text)));
}

void Watcher::message(run::Topic topic, std::string_view text) {
  const bool warning = topic == run::Topic::kWarning || topic == run::Topic::kNote;
  mailbox.post(warning ? Channel::kWarning : Channel::kRemark, text);
}

void Watcher::begin_stage(const run::Stage& stage) {
  const std::lock_guard lock(mutex_);
  progress_ = std::make_shared<run::Progress>(stage);
}

void Watcher::end_stage() noexcept {
  const std::lock_guard lock(mutex_);
  progress_.reset();
}

void Watcher::optimizer_iteration(const run::OptimizerIteration& iteration) {
  if (progress_) progress_->set_objective(iteration.to.log_density);
}

void Watcher::advi_iteration(const inference::AdviIteration& iteration) {
  if (progress_ && iteration.elbo) progress_->set_objective(*iteration.elbo);
}

std::shared_ptr<const run::Progress> Watcher::progress() {
  const std::lock_guard lock(mutex_);
  return progress_;
}

Job::Job(std::function<Delivery(Watcher&)> work, std::shared_ptr<Mailbox> prints, std::shared_ptr<Watcher> watcher)
    : watcher_(std::move(watcher)), prints_(std::move(prints)) {
  std::packaged_task<Delivery(Watcher&)> task(
      [work = std::move(work)](Watcher& watcher) mutable { return std::exchange(work, {})(watcher); });
  ending_ = task.get_future().share();
  auto token = std::make_shared<Token>(watcher_);
  std::erase_if(started, [](const auto& job) { return job.expired(); });
  started.push_back(token);
  std::thread([token = std::move(token), task = std::move(task)]() mutable {
    std::exchange(task, {})(**token);
  }).detach();
}

bool Job::wait(double seconds) const {
  return ending_.wait_for(std::chrono::duration<double>(seconds)) == std::future_status::ready;
}

Messages Job::messages() {
  nb::list list;
  if (prints_) prints_->move_to(list);
  watcher_->mailbox.move_to(list);
  return list;
}

void bind_jobs(nb::module_& module) {
  Py_AtExit(stop_jobs_at_exit);
  nb::enum_<Channel>(module, "Channel")
      .value("PRINT", Channel::kPrint)
      .value("WARNING", Channel::kWarning)
      .value("REMARK", Channel::kRemark);

  nb::class_<Job>(module, "Job")
      .def("wait", &Job::wait, nb::call_guard<WithoutGil>())
      .def("result", [](const Job& job) { return nb::borrow<nb::any>(job.result()); })
      .def("messages", &Job::messages)
      .def("cancel", [](Job& job) { job.watcher().cancel(); })
      .def("bars",
           [](Job& job, int width) {
             const auto progress = job.watcher().progress();
             return progress ? progress->bars(width) : std::string();
           })
      .def("overview", [](Job& job) {
        const auto progress = job.watcher().progress();
        return progress ? progress->overview() : std::string();
      });
}

}  // namespace stanchion::python
