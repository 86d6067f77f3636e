#include <fmt/core.h>

#include <mutex>

#include "api/data.hpp"
#include "capi/densities.hpp"
#include "run/methods.hpp"
#include "run/sample.hpp"

namespace stanchion {
inline namespace api {
namespace {

using Kind = run::TableInfo::Kind;

class Listener : public run::Observer {
 public:
  explicit Listener(TextHandler handler, std::function<bool()> cancelled = {})
      : handler_(std::move(handler)), cancelled_(std::move(cancelled)) {}

  void message(run::Topic /*topic*/, std::string_view text) override { print(text); }
  void print(std::string_view line) override {
    const std::lock_guard lock(mutex_);
    if (handler_) handler_(line);
  }
  bool cancelled() const override { return cancelled_ && cancelled_(); }

 private:
  std::mutex mutex_;
  TextHandler handler_;
  std::function<bool()> cancelled_;
};

class Rows : public run::Table {
 public:
  explicit Rows(std::vector<double>* values) : values_(values) {}
  void row(std::span<const double> values) override {
    if (values_) values_->insert(values_->end(), values.begin(), values.end());
  }

 private:
  std::vector<double>* values_;  // Null for a table that is not kept.
};

// Keeps the tables of one kind.
class Collector : public run::Output {
 public:
  explicit Collector(Kind kind) : kind_(kind) {}

  std::unique_ptr<run::Table> open(const run::TableInfo& info) override {
    if (info.kind != kind_) return std::make_unique<Rows>(nullptr);
    const std::lock_guard lock(mutex_);
    names_ = info.names;
    tables_[info.id].reserve(info.rows * info.names.size());
    return std::make_unique<Rows>(&tables_[info.id]);
  }

  Fit take(std::string method, uint64_t seed) {
    Fit fit{std::move(method), seed, std::move(names_)};
    for (auto& [id, values] : tables_) fit.chains.push_back(std::move(values));
    return fit;
  }

 private:
  Kind kind_;
  std::mutex mutex_;
  std::vector<std::string> names_;
  std::map<int, std::vector<double>> tables_;
};

}  // namespace

struct Model::State {
  State(run::Inputs inputs, Data data, ModelOptions options)
      : listener(std::move(options.on_print)),
        loaded(std::move(inputs), options.seed, listener, engine_data(std::move(data))),
        device(std::move(options.device)),
        densities(*loaded, device, false) {}

  template <typename Options, typename Method>
  Fit run(const char* name, Kind kind, const RunOptions& given, Options& options, Method method) const {
    options.seed = given.seed ? *given.seed : run::random_seed();
    options.threads = given.threads;
    options.placement.device = device;
    for (const Data& values : given.initial_values) {
      options.initial_values.push_back({"initial_values", engine_data(values)});
    }
    Collector collector(kind);
    Listener observer(given.on_message, given.cancelled);
    method(loaded, options, collector, observer);
    return collector.take(name, options.seed);
  }

  void check_size(const std::vector<double>& point) const {
    if (point.size() == loaded->unconstrained_size()) return;
    throw Error(
        fmt::format("the point has {} coordinates, but the model has {}", point.size(), loaded->unconstrained_size()));
  }

  Listener listener;
  run::LoadedModel loaded;
  std::string device;
  capi::Densities densities;
  capi::Workspaces workspaces;
};

std::string_view version() { return run::version(); }

Model Model::from_file(const std::filesystem::path& path, Data data, ModelOptions options) {
  run::Inputs inputs{.program = path.string(), .include_paths = options.include_paths};
  return Model(std::make_shared<State>(std::move(inputs), std::move(data), std::move(options)));
}

Model Model::from_text(std::string text, Data data, ModelOptions options) {
  run::Inputs inputs{.program = "model.stan", .include_paths = options.include_paths, .text = std::move(text)};
  return Model(std::make_shared<State>(std::move(inputs), std::move(data), std::move(options)));
}

Fit Model::sample(const SampleOptions& options) const {
  run::SampleOptions chosen;
  chosen.chains = options.chains;
  chosen.thin = options.thin;
  chosen.chain.warmup = options.warmup;
  chosen.chain.draws = options.draws;
  chosen.chain.max_depth = options.max_depth;
  chosen.chain.adaptation.delta = options.adapt_delta;
  Fit fit = state_->run("sample", Kind::kChain, options, chosen, run::sample);
  fit.max_depth = options.max_depth;
  return fit;
}

Fit Model::optimize(const OptimizeOptions& options) const {
  run::OptimizeOptions chosen;
  chosen.optimizer.iterations = options.iterations;
  chosen.jacobian = options.jacobian;
  const auto search = [](auto&... arguments) { run::require_progress(run::optimize(arguments...)); };
  return state_->run("optimize", Kind::kOptimum, options, chosen, search);
}

Fit Model::laplace(const ApproximationOptions& options) const {
  run::LaplaceOptions chosen;
  chosen.draws = options.draws;
  return state_->run("laplace", Kind::kLaplace, options, chosen, run::laplace);
}

Fit Model::pathfinder(const ApproximationOptions& options) const {
  run::PathfinderOptions chosen;
  chosen.draws = options.draws;
  return state_->run("pathfinder", Kind::kPathfinder, options, chosen, run::pathfinder);
}

Fit Model::variational(const ApproximationOptions& options) const {
  run::VariationalOptions chosen;
  chosen.draws = options.draws;
  Fit fit = state_->run("variational", Kind::kVariational, options, chosen, run::variational);
  std::vector<double>& rows = fit.chains.at(0);
  rows.erase(rows.begin(), rows.begin() + std::ssize(fit.names));  // The mean is no draw.
  return fit;
}

size_t Model::unconstrained_size() const { return state_->loaded->unconstrained_size(); }
const std::vector<std::string>& Model::column_names() const { return state_->loaded->column_names(); }

double Model::log_density(const std::vector<double>& point, std::vector<double>& gradient, Terms terms) const {
  state_->check_size(point);
  gradient.resize(point.size());
  return state_->densities.gradient(*capi::Workspaces::Lease(state_->workspaces), {terms.jacobian, terms.constants},
                                    point.data(), gradient.data());
}

std::vector<double> Model::constrain(const std::vector<double>& point, uint64_t seed) const {
  state_->check_size(point);
  const capi::Workspaces::Lease workspace(state_->workspaces);
  if (!workspace->generated) workspace->generated = state_->loaded->draw_writer();
  std::vector<double> values(column_names().size());
  Random random(seed, capi::kClientStream);
  capi::require_accepted(workspace->generated->write(point, random, values));
  return values;
}

std::vector<double> Model::unconstrain(const Data& parameters) const {
  std::vector<double> point(unconstrained_size());
  state_->loaded->unconstrain_all(engine_data(parameters), point);
  return point;
}

}  // namespace api
}  // namespace stanchion
