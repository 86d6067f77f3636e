// The ranks meet before each exchange. One that fails goes to a meeting straight away with its failure, and so finds
// the others at their next one, whichever that is.
#include "ranks/chains.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "device/local_rank.hpp"
#include "ranks/relay.hpp"
#include "ranks/shards.hpp"
#include "run/summary.hpp"

namespace stanchion::ranks {
namespace {

constexpr size_t kMostListedRanks = 16;

class Meetings {
 public:
  explicit Meetings(Group& group) : group(group) {}

  void hold(const std::function<void()>& exchange = {}) {
    ended = true;
    group.agree();
    if (exchange) exchange();
    ended = false;
  }

  std::string from_leader(std::string text) {
    hold([&] { group.broadcast(text); });
    return text;
  }

  Group& group;
  bool ended = false;  // A meeting has thrown, on all ranks.
};

// `auto` may choose differently for fewer chains or on another machine, but a fit has one kind of device.
class AgreedModel : public run::LoadedModel {
 public:
  AgreedModel(const run::Inputs& inputs, uint64_t seed, run::Observer& observer, Meetings& meetings)
      : LoadedModel(inputs, seed, observer), meetings_(meetings) {}

  std::unique_ptr<model::Gradient> gradient(const model::DeviceRequest& request, model::Terms terms) const override {
    std::unique_ptr<model::Gradient> own = LoadedModel::gradient(request, terms);
    model::DeviceRequest agreed = request;
    agreed.device = meetings_.from_leader(device::kind_of(own->device));
    return agreed.device == device::kind_of(own->device) ? std::move(own) : LoadedModel::gradient(agreed, terms);
  }

 private:
  Meetings& meetings_;
};

class SharedFolder : public run::Output {
 public:
  SharedFolder(run::FolderOptions options, run::ChainFolder* owned, Meetings& meetings, run::Observer& observer)
      : options_(std::move(options)), folder_(owned), meetings_(meetings), observer_(observer) {
    options_.resume = !meetings.from_leader(folder_ && folder_->recorded_seed() ? "resuming" : "").empty();
    if (!folder_ && options_.resume) enter();
  }

  void plan(const run::SamplePlan& plan) override {
    plan_ = &plan;
    if (folder_) folder_->plan(plan);
  }

  std::optional<std::string> restore(int id) override { return folder_ ? folder_->restore(id) : std::nullopt; }
  std::optional<double> checkpoint_seconds() const override { return options_.checkpoint_seconds; }

  void begin(const run::LoadedModel& model) override {
    meetings_.hold([&] { list_ranks(); });
    if (meetings_.group.leads()) folder_->begin(model);
    options_.path = meetings_.from_leader(folder_ ? folder_->path().string() : "");
    if (meetings_.group.leads()) return;
    if (!folder_) enter().plan(*plan_);
    folder_->begin(model);
  }

  std::unique_ptr<run::Table> open(const run::TableInfo& info) override { return folder_->open(info); }
  void discard() override { discarded_ = true; }

  // For all ranks, when none is writing any more.
  void discard_if_asked() {
    if (std::ranges::count(meetings_.group.gather(discarded_ ? "discard" : ""), "discard") > 0) folder_->discard();
  }

 private:
  run::ChainFolder& enter() {
    if (!run::Checkpoints::recorded_seed(options_.path)) {
      throw Error(
          fmt::format("the folder '{}' of rank 0 is not here. All ranks need --output on a file system that they share",
                      options_.path));
    }
    options_.guest = true;
    return *(folder_ = &guest_.emplace(options_, observer_));
  }

  void list_ranks() const {
    Group& group = meetings_.group;
    const std::vector<std::string> lines = group.gather(fmt::format(
        "  {}: {} on {}, with {}", describe(group.seats()[group.index()]), run::counted(plan_->ids.size(), "chain"),
        plan_->device, run::counted(plan_->options.thread_count(), "thread")));
    observer_.message(run::Topic::kSetup,
                      fmt::format("The chains are spread over {}:", run::counted(group.size(), "rank")));
    for (size_t k = 0; k < lines.size() && k < kMostListedRanks; ++k) observer_.message(run::Topic::kSetup, lines[k]);
    if (lines.size() > kMostListedRanks) observer_.message(run::Topic::kSetup, "  ...");
  }

  run::FolderOptions options_;
  run::ChainFolder* folder_;
  std::optional<run::ChainFolder> guest_;
  const run::SamplePlan* plan_ = nullptr;
  bool discarded_ = false;
  Meetings& meetings_;
  run::Observer& observer_;
};

}  // namespace

void sample_chains(Group& group, const ChainFit& fit, run::ChainFolder* folder, run::Observer& observer) {
  run::SampleOptions options = fit.options;
  std::vector<int> ids(options.chains);
  std::iota(ids.begin(), ids.end(), options.first_id);
  for (size_t k = group.index(); k < ids.size(); k += group.size()) options.only.push_back(ids[k]);
  if (options.threads == 0) options.threads = core_share(group.seats(), group.index());
  options.placement.local_rank = local_rank(group.seats(), group.index());

  Meetings meetings(group);
  Relay relay(group, observer, ids, [&] { meetings.hold(); });
  std::optional<SharedFolder> output;
  std::exception_ptr failure;
  try {
    options.seed = std::stoull(meetings.from_leader(std::to_string(options.seed)));
    output.emplace(fit.folder, folder, meetings, relay);
    const AgreedModel model(fit.inputs, options.seed, relay, meetings);
    meetings.hold([&] { require_same_inputs(group, model); });
    relay.model_loaded();
    run::sample(model, options, *output, relay);
  } catch (...) {
    if (meetings.ended) throw;
    failure = std::current_exception();
  }
  const bool began = relay.finish(failure != nullptr);
  group.attempt([&] {
    if (began) output->discard_if_asked();
    if (failure) std::rethrow_exception(failure);
  });
}

}  // namespace stanchion::ranks
