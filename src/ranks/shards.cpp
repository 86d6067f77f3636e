#include "ranks/shards.hpp"

#include <fmt/format.h>

#include <mutex>

#include "base/launch.hpp"
#include "device/explanation.hpp"
#include "ranks/message.hpp"
#include "ranks/shard_evaluator.hpp"
#include "run/console.hpp"

namespace stanchion::ranks {
namespace {

// What the leader's broadcast begins with.
struct Order {
  enum Kind : uint8_t { kLoad, kCompile, kEvaluate, kExplain };

  Kind kind = kLoad;
  size_t gradient = 0;
  size_t points = 0;  // They follow.
  uint64_t seed = 0;
  int threads = 0;
  int chains = 0;
  double evaluations = 0;
  bool require_device = false;
  device::Precision precision{};
  model::Terms terms;
};

std::string encode(const Order& order, std::string_view rest = {}) {
  return std::string(reinterpret_cast<const char*>(&order), sizeof order).append(rest);
}

// What each rank, the leader too, does for an order.
class Shard {
 public:
  Shard(Group& group, int threads)
      : group_(group), threads_(threads > 0 ? threads : core_share(group.seats(), group.index())) {}

  const model::Gradient& compile(const run::LoadedModel& model, const Order& order, std::string device) {
    const model::DeviceRequest request{.device = std::move(device),
                                       .chains = order.chains,
                                       .evaluations = order.evaluations,
                                       .require_device = order.require_device,
                                       .threads = threads_,
                                       .precision = order.precision,
                                       .shard = group_.index(),
                                       .shards = group_.size(),
                                       .local_rank = local_rank(group_.seats(), group_.index())};
    evaluators_.resize(order.gradient + 1);
    group_.attempt([&] { evaluators_.back() = std::make_unique<ShardEvaluator>(*model, request, order.terms); });
    const model::Gradient& own = evaluators_.back()->gradient();
    // Rounding may differ between kinds of processor, and with it the rows that are merged.
    group_.require_same(own.notes.front(),
                        "the ranks split the program differently. Run them on one kind of processor");
    return own;
  }

  const std::string& evaluate(const Order& order, std::string_view points) {
    evaluators_[order.gradient]->evaluate(points, order.points, sums_);
    group_.reduce(sums_, add_sums);
    return sums_;
  }

  void explain(const Order& order) { group_.agree(evaluators_[order.gradient]->failure()); }

  size_t gradients() const { return evaluators_.size(); }

 private:
  Group& group_;
  int threads_;
  std::vector<std::unique_ptr<ShardEvaluator>> evaluators_;
  std::string sums_;
};

// Gives orders, from any thread.
class Leader {
 public:
  Leader(Group& group, int threads) : group_(group), shard_(group, threads) {}

  std::pair<size_t, const model::Gradient&> compile(const run::LoadedModel& model, const model::DeviceRequest& request,
                                                    model::Terms terms) {
    const std::scoped_lock lock(mutex_);
    const Order order{.kind = Order::kCompile,
                      .gradient = shard_.gradients(),
                      .chains = request.chains,
                      .evaluations = request.evaluations,
                      .require_device = request.require_device,
                      .precision = request.precision,
                      .terms = terms};
    group_.broadcast(message_ = encode(order, request.device));
    return {order.gradient, shard_.compile(model, order, request.device)};
  }

  void evaluate(size_t gradient, size_t point_size, std::span<model::Evaluation> batch) {
    const std::scoped_lock lock(mutex_);
    Order order{.kind = Order::kEvaluate, .gradient = gradient, .points = batch.size()};
    message_.assign(reinterpret_cast<const char*>(&order), sizeof order);
    for (const model::Evaluation& evaluation : batch)
      message_.append(reinterpret_cast<const char*>(evaluation.point), point_size * sizeof(double));
    group_.broadcast(message_);
    std::string_view sums = shard_.evaluate(order, std::string_view(message_).substr(sizeof order));
    const auto take = [&](double* values, size_t count) {
      sums.remove_prefix(sums.copy(reinterpret_cast<char*>(values), count * sizeof(double)));
    };
    double counts[kSumsBeforePoints];
    take(counts, kSumsBeforePoints);
    if (counts[kInterrupts] > 0) request_interrupt();
    if (counts[kFailures] > 0) {
      order.kind = Order::kExplain;
      group_.broadcast(message_ = encode(order));
      shard_.explain(order);
    }
    for (model::Evaluation& evaluation : batch) {
      double rejections = 0;
      take(&evaluation.log_density, 1);
      take(&rejections, 1);
      take(evaluation.gradient, point_size);
      evaluation.rejected = rejections > 0;
    }
  }

 private:
  Group& group_;
  Shard shard_;
  std::mutex mutex_;
  std::string message_;
};

class ShardedEvaluator : public model::Evaluator {
 public:
  ShardedEvaluator(Leader& leader, size_t gradient, size_t point_size)
      : leader_(leader), gradient_(gradient), point_size_(point_size) {}

  void evaluate(std::span<model::Evaluation> batch) override { leader_.evaluate(gradient_, point_size_, batch); }

 private:
  Leader& leader_;
  size_t gradient_;
  size_t point_size_;
};

class ShardedGradient : public model::Gradient {
 public:
  ShardedGradient(const ShardedEvaluator& evaluator, const model::Gradient& own, int ranks)
      : evaluator_(evaluator), own_(own) {
    device = own.device;
    reason = own.reason;
    work = own.work;
    notes = own.notes;
    shards = ranks;
    batched = true;  // All chains share each message.
  }

  std::unique_ptr<model::Evaluator> evaluator() const override {
    return std::make_unique<ShardedEvaluator>(evaluator_);
  }
  device::Explanation explain(const double* point) const override { return own_.explain(point); }

 private:
  ShardedEvaluator evaluator_;
  const model::Gradient& own_;
};

class ShardedModel : public run::LoadedModel {
 public:
  ShardedModel(Group& group, const run::Inputs& inputs, uint64_t seed, int threads, run::Observer& observer)
      : LoadedModel(inputs, seed, observer), leader_(group, threads), ranks_(group.size()) {}

  std::unique_ptr<model::Gradient> gradient(const model::DeviceRequest& request, model::Terms terms) const override {
    const auto [number, own] = leader_.compile(*this, request, terms);
    return std::make_unique<ShardedGradient>(ShardedEvaluator(leader_, number, (**this).unconstrained_size()), own,
                                             ranks_);
  }

 private:
  mutable Leader leader_;
  int ranks_;
};

// The leader prints what all ranks would. A solver's system prints where it runs.
class SolverPrints : public run::Observer {
 public:
  void print(std::string_view line) override {
    if (loaded) console_.print(line);
  }
  bool loaded = false;

 private:
  run::Console console_;
};

}  // namespace

void require_same_inputs(Group& group, const run::LoadedModel& model) {
  group.require_same(fmt::format("{} {} {}", run::version(), model.program_fingerprint(), model.data_fingerprint()),
                     "the ranks have different programs, data or versions of Stanchion");
}

std::unique_ptr<run::LoadedModel> load_sharded(Group& group, const run::Inputs& inputs, uint64_t seed, int threads,
                                               run::Observer& observer) {
  std::string message = encode({.kind = Order::kLoad, .seed = seed, .threads = threads},
                               pack({inputs.program, inputs.data, pack(inputs.include_paths)}));
  group.broadcast(message);
  std::unique_ptr<run::LoadedModel> model;
  group.attempt([&] { model = std::make_unique<ShardedModel>(group, inputs, seed, threads, observer); });
  require_same_inputs(group, *model);
  return model;
}

void serve_shard(Group& group) {
  SolverPrints observer;
  std::optional<run::LoadedModel> model;
  std::optional<Shard> shard;
  for (std::string message; group.broadcast(message), !message.empty();) {
    Order order;
    const std::string_view rest =
        std::string_view(message).substr(message.copy(reinterpret_cast<char*>(&order), sizeof order));
    try {
      switch (order.kind) {
        case Order::kLoad: {
          const std::vector<std::string> fields = unpack(rest);
          group.attempt(
              [&] { model.emplace(run::Inputs{fields[0], fields[1], unpack(fields[2])}, order.seed, observer); });
          require_same_inputs(group, *model);
          observer.loaded = true;
          shard.emplace(group, order.threads);
          break;
        }
        case Order::kCompile: shard->compile(*model, order, std::string(rest)); break;
        case Order::kEvaluate: shard->evaluate(order, rest); break;
        case Order::kExplain: shard->explain(order); break;
      }
    } catch (const SharedError&) {  // The leader reports it.
    }
  }
}

}  // namespace stanchion::ranks
