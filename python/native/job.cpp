#include "job.hpp"

#include <nanobind/stl/string.h>

#include <chrono>
#include <thread>

namespace stanchion::python {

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
  // The work lets go of what it owns before it counts as ended, so that no destructor runs while Python exits.
  std::packaged_task<Delivery()> task(
      [work = std::move(work), watcher = watcher_]() mutable { return std::exchange(work, {})(*watcher); });
  ending_ = task.get_future().share();
  std::thread(std::move(task)).detach();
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
  nb::enum_<Channel>(module, "Channel")
      .value("PRINT", Channel::kPrint)
      .value("WARNING", Channel::kWarning)
      .value("REMARK", Channel::kRemark);

  nb::class_<Job>(module, "Job")
      .def("wait", &Job::wait, nb::call_guard<nb::gil_scoped_release>())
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
