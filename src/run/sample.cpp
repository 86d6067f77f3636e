#include "run/sample.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <random>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/system.hpp"
#include "run/chain_file.hpp"
#include "run/initial_values.hpp"
#include "run/output_folder.hpp"
#include "run/progress.hpp"
#include "run/streams.hpp"

namespace stanchion::run {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;
using Event = inference::Chain::Event;

constexpr double kGradientsInAnIteration = 20;  // A guess, for weighing a device's start-up.

struct alignas(64) ChainState {
  ChainState(int id, uint64_t seed) : id(id), output_random(output_stream(seed, id)) {}

  int id;
  Random output_random;
  std::optional<inference::Chain> sampler;  // Absent if the program has no parameters.
  std::optional<ChainFile> file;
  std::optional<ChainFile::Mark> mark;  // At the last checkpoint.
  Clock::time_point flushed_at;
  Clock::time_point saved_at;
  int64_t iterations = 0;
  int64_t divergences = 0;
  bool finished = false;

  void transfer(inference::Archive& archive) {
    if (archive.restoring()) mark.emplace();
    archive | finished | iterations | divergences | output_random;
    archive.transfer(&*mark, sizeof *mark);
    if (sampler && !finished) sampler->transfer(archive);
  }
};

struct Worker {
  std::unique_ptr<model::Evaluator> evaluator;
  std::unique_ptr<model::DrawWriter> writer;
};

// A kind of event that may happen thousands of times: the first is explained and the rest are counted.
struct Tally {
  std::atomic<int64_t> count = 0;
  bool add_first() { return count.fetch_add(1, std::memory_order_relaxed) == 0; }
};

class Fit {
 public:
  Fit(const SampleOptions& options, const model::Model& model, const Fingerprints& inputs, Console& console)
      : options_(options), model_(model), console_(console), fixed_parameter_(model.unconstrained_size() == 0) {
    for (int id = 1; id <= options.chains; ++id) chains_.push_back(std::make_unique<ChainState>(id, options.seed));
    const int threads = options.threads > 0 ? options.threads : core_count();
    if (fixed_parameter_) {
      console.message("The program has no parameters, so each draw only runs generated quantities.");
    } else {
      const double iterations = static_cast<double>(options.chain.warmup) + options.chain.draws;
      gradient_ = model.gradient({.device = options.device,
                                  .chains = options.chains,
                                  .evaluations = kGradientsInAnIteration * iterations,
                                  .threads = std::max(threads / options.chains, 1)});
      console.message(describe_device(*gradient_));
    }
    plan_.emplace(options, model, gradient_.get());
    identity_ = plan_->identity(inputs);
    group_size_ = gradient_ && gradient_->batched ? chains_.size() : 1;
    workers_.resize(std::min<size_t>(threads, groups()));
  }

  // Changes nothing on disk.
  void initialize() {
    if (options_.resume) checkpoints_.emplace(options_.output, identity_);
    for_each_group([&](Group group, Worker& worker) { initialize(group, worker); });
  }

  void run(const std::filesystem::path& folder) {
    const InterruptGuard guard;
    if (!checkpoints_) {
      Checkpoints::record(folder, identity_);
      checkpoints_.emplace(folder, identity_);
    }
    int64_t resumed = 0;
    for (const auto& chain : chains_) resumed += chain->iterations;
    progress_.emplace(console_, options_.chains, fixed_parameter_ ? 0 : options_.chain.warmup, options_.chain.draws,
                      resumed);
    for (const auto& chain : chains_) progress_->update(chain->id, chain->iterations, chain->divergences);
    for_each_group([&](Group group, Worker& worker) { run(group, worker, folder); });
    progress_.reset();
    if (!std::ranges::all_of(chains_, [](const auto& chain) { return chain->finished; })) {
      throw Error(fmt::format("interrupted. The draws so far are in '{0}'. To go on, add --output '{0}' --resume",
                              folder.string()));
    }
    if (const int64_t count = sampling_rejections_.count; count > 1) {
      console_.message(fmt::format("After warm-up, {} proposals were rejected in all.", count));
    }
    if (const int64_t count = output_rejections_.count; count > 1) {
      console_.message(fmt::format("{} draws were rejected in all while their columns were computed.", count));
    }
  }

 private:
  // Chains that share each batch.
  using Group = std::span<const std::unique_ptr<ChainState>>;

  size_t groups() const { return chains_.size() / group_size_; }
  bool stopping() const { return failed_.load(std::memory_order_relaxed) || InterruptGuard::requested(); }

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
  void drive(std::vector<ChainState*> active, Worker& worker, Take take) {
    if (active.empty()) return;
    if (!worker.evaluator) worker.evaluator = gradient_->evaluator();
    std::vector<model::Evaluation> batch(active.size());
    for (size_t count = active.size(); count > 0 && !stopping();) {
      for (size_t i = 0; i < count; ++i) {
        const inference::Request request = active[i]->sampler->request();
        batch[i] = {request.point.data(), request.gradient.data()};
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

  void make_sampler(ChainState& chain) const {
    std::function<void(std::span<double>)> set_initial_values;
    if (const io::Data* values = plan_->initial_values(chain.id)) {
      set_initial_values = [this, values](std::span<double> point) { model_.unconstrain(*values, point); };
    }
    chain.sampler.emplace(model_.unconstrained_size(), plan_->chain_options(chain.id),
                          method_stream(options_.seed, chain.id), set_initial_values);
  }

  void initialize(Group group, Worker& worker) {
    std::vector<ChainState*> fresh;
    for (const auto& chain : group) {
      if (!fixed_parameter_) make_sampler(*chain);
      if (std::optional<std::string> saved = checkpoints_ ? checkpoints_->load(chain->id) : std::nullopt) {
        inference::Archive archive(std::move(*saved));
        chain->transfer(archive);
      } else if (!fixed_parameter_) {
        fresh.push_back(chain.get());
      }
    }
    drive(fresh, worker, [&](ChainState& chain, const model::Evaluation& evaluation) {
      const Event event = chain.sampler->advance(evaluation.log_density);
      if (event == Event::kNoInitialPoint) {
        throw Error(explain_initial_failure(model_, evaluation, chain.sampler->initial_attempts()));
      }
      return event != Event::kInitialized;
    });
  }

  void run(Group group, Worker& worker, const std::filesystem::path& folder) {
    if (stopping()) return;
    if (!worker.writer) worker.writer = model_.draw_writer();
    std::vector<ChainState*> active;
    for (const auto& chain : group) {
      if (chain->finished) continue;
      if (options_.resume && !chain->mark) remove_chain(chain_path(folder, chain->id, options_.binary));
      chain->file.emplace(folder, chain->id, *plan_, chain->mark);
      chain->flushed_at = chain->saved_at = Clock::now();
      if (chain->sampler && chain->sampler->done()) {
        finish(*chain);
      } else {
        active.push_back(chain.get());
      }
    }
    try {
      if (fixed_parameter_) {
        for (ChainState* chain : active) generate(*chain, worker);
      } else {
        drive(active, worker,
              [&](ChainState& chain, const auto& evaluation) { return step(chain, evaluation, worker); });
      }
    } catch (const Error&) {
      for (ChainState* chain : active) {
        if (!chain->finished) chain->file->flush();
      }
      throw;
    }
    for (ChainState* chain : active) {
      if (!chain->finished) save(*chain);
    }
  }

  void generate(ChainState& chain, Worker& worker) {
    while (chain.iterations < options_.chain.draws) {
      if (stopping()) return;
      if (chain.iterations % options_.thin == 0) write_draw(chain, {}, worker);
      end_iteration(chain);
    }
    finish(chain);
  }

  // False once the chain is done.
  bool step(ChainState& chain, const model::Evaluation& evaluation, Worker& worker) {
    inference::Chain& sampler = *chain.sampler;
    if (evaluation.rejected) note_rejection(chain);
    if (sampler.advance(evaluation.log_density) == Event::kTransition) record(chain, worker);
    if (!sampler.done()) return true;
    finish(chain);
    return false;
  }

  void record(ChainState& chain, Worker& worker) {
    const inference::Chain& sampler = *chain.sampler;
    const int64_t draw = chain.iterations - options_.chain.warmup;
    if (draw == 0) chain.file->end_warmup(sampler.step_size(), sampler.metric());
    if (draw >= 0 ? draw % options_.thin == 0 : options_.save_warmup && chain.iterations % options_.thin == 0) {
      write_draw(chain, sampler.transition(), worker);
    }
    chain.divergences += draw >= 0 && sampler.transition().divergent;
    end_iteration(chain);
  }

  void end_iteration(ChainState& chain) {
    progress_->update(chain.id, ++chain.iterations, chain.divergences);
    const Clock::time_point now = Clock::now();
    if (Seconds(now - chain.saved_at).count() >= options_.checkpoint_seconds) {
      save(chain);
    } else if (now - chain.flushed_at >= std::chrono::seconds(1)) {  // A slow chain can be looked at while it runs.
      chain.file->flush();
      chain.flushed_at = now;
    }
  }

  void save(ChainState& chain) const {
    // A chain that ends before its first checkpoint is too quick to be worth a wait for the disk.
    chain.mark = chain.file->mark(!chain.finished || chain.mark);
    if (chain.finished) chain.file->close();
    inference::Archive archive;
    chain.transfer(archive);
    checkpoints_->save(chain.id, archive.bytes());
    chain.saved_at = Clock::now();
  }

  void write_draw(ChainState& chain, const inference::Transition& transition, Worker& worker) {
    const std::string rejection = worker.writer->write(transition.point, chain.output_random, chain.file->columns());
    if (!rejection.empty() && output_rejections_.add_first()) {
      console_.message(
          fmt::format("Chain {}: a draw was rejected, so some of its columns are nan:\n{}", chain.id, rejection));
    }
    chain.file->write_row(transition);
    if (chain.iterations >= options_.chain.warmup) check_for_overflow(chain.file->columns());
  }

  // A bounded parameter reaches the end of the floating-point range while its logarithm is still moderate.
  void check_for_overflow(std::span<const double> columns) const {
    constexpr double kNearOverflow = 1e250;
    // Parameters come first, and have at least a column for each coordinate.
    for (size_t i = 0; i < model_.unconstrained_size(); ++i) {
      if (std::abs(columns[i]) > kNearOverflow)
        inference::fail_as_improper(fmt::format("{} reached {:.0e}", model_.column_names()[i], columns[i]));
    }
  }

  void finish(ChainState& chain) const {
    if (chain.sampler && options_.chain.draws == 0)
      chain.file->end_warmup(chain.sampler->step_size(), chain.sampler->metric());
    chain.file->end_sampling();
    chain.finished = true;
    save(chain);
    chain.file.reset();
  }

  void note_rejection(ChainState& chain) {
    const bool warming_up = chain.sampler->iterations() < options_.chain.warmup;
    if (!(warming_up ? warmup_rejections_ : sampling_rejections_).add_first()) return;
    console_.message(fmt::format("Chain {}: a proposal was rejected {}:\n{}", chain.id,
                                 warming_up ? "during warm-up, which does no harm if it stops there" : "after warm-up",
                                 model_.explain_rejection(chain.sampler->request().point)));
  }

  const SampleOptions& options_;
  const model::Model& model_;
  Console& console_;
  bool fixed_parameter_;
  std::unique_ptr<model::Gradient> gradient_;
  std::optional<SamplePlan> plan_;
  RunIdentity identity_;
  std::optional<Checkpoints> checkpoints_;
  std::vector<std::unique_ptr<ChainState>> chains_;
  size_t group_size_ = 1;
  std::vector<Worker> workers_;
  std::optional<Progress> progress_;
  std::atomic<bool> failed_ = false;
  Tally warmup_rejections_;
  Tally sampling_rejections_;
  Tally output_rejections_;
};

}  // namespace

uint64_t random_seed() { return std::random_device()() >> 1; }

std::filesystem::path sample(SampleOptions options, Console& console) {
  const Clock::time_point start = Clock::now();
  const std::optional<uint64_t> recorded_seed =
      options.resume ? Checkpoints::recorded_seed(options.output) : std::nullopt;
  if (recorded_seed && !options.seed_given) options.seed = *recorded_seed;
  if (std::error_code ignored; options.resume && !recorded_seed &&
                               exists(std::filesystem::path(options.output), ignored) &&
                               !find_chains(options.output).empty()) {
    throw Error(fmt::format("cannot resume: '{}' holds chains but no checkpoint", options.output));
  }
  options.resume = recorded_seed.has_value();  // A run that was killed before it wrote anything just begins.
  if (!options.resume) check_output_folder(options);
  Fingerprints inputs;
  const auto model = load_model(options.inputs, options.seed, console, &inputs);
  Fit fit(options, *model, inputs, console);
  console.message(fmt::format("Seed {}", options.seed));
  // Nothing on disk changes until every chain has somewhere to start.
  fit.initialize();
  std::filesystem::path folder =
      options.resume ? std::filesystem::path(options.output) : prepare_output_folder(options);
  console.message(fmt::format("{} {} chain{} {} {}", options.resume ? "Resuming" : "Writing", options.chains,
                              options.chains == 1 ? "" : "s", options.resume ? "in" : "to", folder.string()));
  const Clock::time_point ready = Clock::now();
  fit.run(folder);
  console.message(fmt::format("Done: {:.2f} s to load and compile, {:.2f} s to sample", Seconds(ready - start).count(),
                              Seconds(Clock::now() - ready).count()));
  return folder;
}

}  // namespace stanchion::run
