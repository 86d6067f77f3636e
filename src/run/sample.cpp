#include "run/sample.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <optional>

#include "base/parallel.hpp"
#include "run/chain_run.hpp"
#include "run/density.hpp"
#include "run/precision.hpp"
#include "run/validate.hpp"

namespace stanchion::run {
namespace {

using Event = inference::Chain::Event;

constexpr double kGradientsInAnIteration = 20;  // A guess, for weighing a device's start-up.

struct Worker {
  std::unique_ptr<model::Evaluator> evaluator;
  std::unique_ptr<model::DrawWriter> writer;
};

int local_chains(const SampleOptions& options) {
  return options.only.empty() ? options.chains : static_cast<int>(options.only.size());
}

std::unique_ptr<model::Gradient> compile(const LoadedModel& model, const SampleOptions& options, Observer& observer) {
  if (model->unconstrained_size() == 0) {
    observer.message(Topic::kSetup, "The program has no parameters, so each draw only runs generated quantities.");
    return nullptr;
  }
  const double iterations = static_cast<double>(options.chain.warmup) + options.chain.draws;
  const double batches = options.fixed_parameters ? 1 : kGradientsInAnIteration * iterations;
  model::DeviceRequest request = options.request(local_chains(options), batches, local_chains(options));
  if (!options.fixed_parameters && !options.save_diagnostics) {
    request.kept_vectors = inference::vectors_for_device(model->unconstrained_size(), options.chain);
  }
  auto gradient = model.gradient(request, {});
  observer.message(Topic::kSetup, describe_device(*gradient));
  return gradient;
}

Columns::Work rows_to_write(const SampleOptions& options, const model::Gradient* gradient) {
  const double iterations = options.chain.draws + (options.save_warmup ? 1.0 * options.chain.warmup : 0);
  // Of all chains, so that all ranks choose the same device for them.
  return {.gradient = gradient, .draws = options.chains * iterations / options.thin, .strands = local_chains(options)};
}

class Fit {
 public:
  Fit(const LoadedModel& model, const SampleOptions& options, Output& output, Observer& observer)
      : model_(*model),
        output_(output),
        observer_(observer),
        gradient_(compile(model, options, observer)),
        columns_(model, options, rows_to_write(options, gradient_.get()), observer),
        plan_(options, model, gradient_.get(), columns_.draws()) {
    for (const int id : plan_.ids) chains_.push_back(std::make_unique<ChainRun>(id, plan_, output, observer));
    group_size_ = gradient_ && gradient_->batched ? chains_.size() : 1;
    workers_.resize(std::min<size_t>(options.thread_count(), groups()));
  }

  void initialize() {
    output_.plan(plan_);
    for_each_group([&](Group group, Worker& worker) { initialize(group, worker); });
    if (observer_.cancelled()) throw Interrupted();
  }

  void run() {
    Stage stage{.ids = plan_.ids, .steps = int64_t{plan_.warmup} + plan_.options.chain.draws, .warmup = plan_.warmup};
    for (const auto& chain : chains_) stage.resumed += chain->iterations();
    if (const model::MixedGradient* mixed = model::as_mixed(gradient_.get())) {
      int64_t draws = 0;
      for (const auto& chain : chains_) draws += stage.steps - std::max(chain->iterations(), stage.warmup);
      precision_watch_.emplace(*mixed, draws, observer_);
    }
    {
      const StageScope scope(observer_, stage);
      for (const auto& chain : chains_) {
        if (chain->iterations() > 0) chain->report_progress();
      }
      for_each_group([&](Group group, Worker& worker) { run(group, worker); });
    }
    if (precision_watch_) precision_watch_->finish();
    if (!std::ranges::all_of(chains_, &ChainRun::finished)) throw Interrupted();
    if (const int64_t count = sampling_rejections_.count; count > 1) {
      observer_.message(Topic::kRejection, fmt::format("After warm-up, {} proposals were rejected in all.", count));
    }
    columns_.report_rejections();
  }

 private:
  // Chains that share each batch.
  using Group = std::span<const std::unique_ptr<ChainRun>>;

  size_t groups() const { return chains_.size() / group_size_; }
  bool stopping() const { return failed_.load(std::memory_order_relaxed) || observer_.cancelled(); }

  void for_each_group(const std::function<void(Group, Worker&)>& task) {
    run_tasks(groups(), static_cast<int>(workers_.size()), [&](size_t index, int worker) {
      try {
        task(Group(chains_).subspan(index * group_size_, group_size_), workers_[worker]);
      } catch (...) {
        failed_ = true;
        throw;
      }
    });
  }

  // Evaluates what each chain asks for and passes it to `take`, until that has returned false for all of them.
  template <typename Take>
  void drive(std::vector<ChainRun*> active, Worker& worker, Take take) {
    if (active.empty()) return;
    if (!worker.evaluator) worker.evaluator = gradient_->evaluator();
    std::vector<model::Evaluation> batch(active.size());
    for (size_t count = active.size(); count > 0 && !stopping();) {
      for (size_t i = 0; i < count; ++i) {
        const inference::Request request = active[i]->sampler().request();
        batch[i] = {.point = request.point.data(), .gradient = request.gradient.data(), .space = request.space};
      }
      worker.evaluator->evaluate({batch.data(), count});
      size_t kept = 0;
      for (size_t i = 0; i < count; ++i) {
        if (batch[i].rejected) batch[i].log_density = -std::numeric_limits<double>::infinity();
        if (take(*active[i], batch[i])) active[kept++] = active[i];
      }
      count = kept;
    }
  }

  void initialize(Group group, Worker& worker) {
    std::vector<ChainRun*> fresh;
    if (plan_.keeps_vectors) worker.evaluator = gradient_->evaluator();
    for (int k = 0; k < std::ssize(group); ++k) {
      if (group[k]->prepare(plan_.keeps_vectors ? worker.evaluator->phase_space(k) : nullptr))
        fresh.push_back(group[k].get());
    }
    drive(fresh, worker, [](ChainRun& chain, const auto& evaluation) { return !chain.try_initial_point(evaluation); });
  }

  void run(Group group, Worker& worker) {
    if (stopping()) return;
    if (!worker.writer) worker.writer = columns_.writer();
    std::vector<ChainRun*> active;
    try {
      for (const auto& chain : group) {
        if (!chain->finished()) chain->open(columns_, *worker.writer);
        if (!chain->finished()) active.push_back(chain.get());
      }
      if (plan_.fixed_parameters) {
        for (ChainRun* chain : active) {
          while (!chain->finished() && !stopping()) chain->stay();
        }
      } else {
        drive(active, worker, [&](ChainRun& chain, const auto& evaluation) { return step(chain, evaluation, worker); });
      }
    } catch (const Error&) {
      for (ChainRun* chain : active) chain->flush();
      throw;
    }
    for (ChainRun* chain : active) {
      if (!chain->finished()) chain->pause();
    }
  }

  // False once the chain is done.
  bool step(ChainRun& chain, const model::Evaluation& evaluation, Worker& worker) {
    if (evaluation.rejected) note_rejection(chain);
    if (chain.sampler().advance(evaluation.log_density) == Event::kTransition) {
      if (chain.sampler().iterations() == plan_.warmup) look_for_ridge(chain, worker);
      if (precision_watch_ && chain.iterations() >= plan_.warmup)
        precision_watch_->add(chain.sampler().transition().point, *workers_[0].evaluator);
      chain.record();
    }
    if (!chain.sampler().done()) return true;
    chain.finish();
    return false;
  }

  // A diagonal metric lets a chain only creep along a ridge, so its draws cannot show that there is no end.
  void look_for_ridge(ChainRun& chain, Worker& worker) const {
    const std::optional<inference::RidgeLead> lead = chain.sampler().ridge_lead();
    if (!lead) return;
    const auto density = [&](std::span<inference::Point> points) {
      points.front().log_density = -std::numeric_limits<double>::infinity();  // Which ends the search.
      try {
        if (!stopping()) evaluate_points(*worker.evaluator, points);
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the program need not work where no chain would go.
      }
    };
    inference::follow_ridge(density, *lead);
  }

  void note_rejection(ChainRun& chain) {
    const bool warming_up = chain.iterations() < plan_.warmup;
    if (!(warming_up ? warmup_rejections_ : sampling_rejections_).add_first()) return;
    observer_.message(Topic::kRejection,
                      fmt::format("Chain {}: a proposal was rejected {}:\n{}", chain.id(),
                                  warming_up ? "during warm-up, which does no harm if it stops there" : "after warm-up",
                                  model_.explain_rejection(chain.sampler().fetch_requested_point())));
  }

  const model::Model& model_;
  Output& output_;
  Observer& observer_;
  std::unique_ptr<model::Gradient> gradient_;
  Columns columns_;
  SamplePlan plan_;
  std::vector<Worker> workers_;
  std::vector<std::unique_ptr<ChainRun>> chains_;
  size_t group_size_ = 1;
  std::atomic<bool> failed_ = false;
  std::optional<PrecisionWatch> precision_watch_;
  Tally warmup_rejections_;
  Tally sampling_rejections_;
};

}  // namespace

void sample(const LoadedModel& model, const SampleOptions& options, Output& output, Observer& observer) {
  validate(options);
  Fit fit(model, options, output, observer);
  observer.message(Topic::kSetup, fmt::format("Seed {}", options.seed));
  // The output is left alone until every chain has somewhere to start.
  fit.initialize();
  output.begin(model);
  try {
    fit.run();
  } catch (const model::PrecisionRefused&) {
    output.discard();
    throw;
  }
}

}  // namespace stanchion::run
