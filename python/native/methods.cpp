// The methods of inference, each from a dictionary of Python's arguments to a job.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "arrays.hpp"
#include "model.hpp"
#include "run.hpp"
#include "run/precision.hpp"
#include "run/sample.hpp"
#include "run/validate.hpp"

namespace stanchion::python {
namespace {

using Kind = run::TableInfo::Kind;
using Dictionary = nb::typed<nb::dict, nb::str, nb::any>;

// An argument that is absent or None leaves the library's default.
class Arguments {
 public:
  explicit Arguments(const nb::dict& given) { left_.update(given); }

  template <class Value>
  Arguments& operator()(const char* name, Value& value) {
    const nb::object given = take(name);
    if (given.is_none()) return *this;
    if constexpr (std::is_same_v<Value, bool>) {
      value = nb::cast<bool>(nb::bool_(given));
    } else if (!nb::try_cast(given, value)) {
      throw nb::type_error(nb::str("{} cannot be {!r}").format(name, given).c_str());
    }
    return *this;
  }

  // `names` are in the order of the values.
  template <class Value>
  Arguments& choice(const char* name, Value& value, std::span<const char* const> names) {
    const nb::object given = take(name);
    if (given.is_none()) return *this;
    nb::list known;
    for (const char* candidate : names) {
      if (given.equal(nb::str(candidate))) return value = static_cast<Value>(known.size()), *this;
      known.append(candidate);
    }
    throw nb::value_error(nb::str("{} must be one of {}, but is {!r}").format(name, known, given).c_str());
  }

  std::vector<run::Values> values(const char* name) {
    std::vector<run::Values> values;
    if (const nb::object given = take(name); !given.is_none()) {
      for (const nb::handle data : given) values.push_back({name, nb::cast<const Data&>(data).arrays});
    }
    return values;
  }

  void finish() const {
    for (const auto [name, value] : left_) {
      if (!value.is_none()) throw nb::type_error(nb::str("there is no option {}").format(name).c_str());
    }
  }

 private:
  nb::object take(const char* name) { return left_.attr("pop")(name, nb::none()); }

  nb::dict left_;
};

void read(Arguments& given, run::RunOptions& options) {
  given("seed", options.seed)("first_id", options.first_id)("keep", options.keep)("threads", options.threads);
  given("device", options.placement.device);
  given.choice("precision", options.placement.precision, run::kPrecisionNames);
  options.initial_values = given.values("init");
}

void read(Arguments& given, inference::OptimizerOptions& options) {
  given.choice("algorithm", options.algorithm, std::array{"lbfgs", "bfgs", "newton"});
  given("iterations", options.iterations)("history", options.history)("init_alpha", options.init_alpha);
  given("tol_obj", options.tol_obj)("tol_rel_obj", options.tol_rel_obj)("tol_param", options.tol_param);
  given("tol_grad", options.tol_grad)("tol_rel_grad", options.tol_rel_grad);
}

void read(Arguments& given, inference::AdaptationOptions& options) {
  given.choice("adaptation", options.method, run::kAdaptationNames).choice("metric", options.shape, run::kMetricNames);
  given("adapt_delta", options.delta)("step_size", options.step_size);
  given("stan_adaptation.gamma", options.gamma)("stan_adaptation.kappa", options.kappa);
  given("stan_adaptation.t0", options.t0)("stan_adaptation.window", options.window);
  given("stan_adaptation.init_buffer", options.init_buffer)("stan_adaptation.term_buffer", options.term_buffer);
}

Job start(const Model& model, const Arguments& given, Kind kind, int first_id, int tables,
          std::function<void(Run&)> method) {
  given.finish();
  return start_run(std::make_shared<Run>(kind, first_id, tables, model->unconstrained_size()), model.prints,
                   std::move(method));
}

Job sample(const Model& model, const Dictionary& arguments) {
  Arguments given(arguments);
  run::SampleOptions options;
  inference::ChainOptions& chain = options.chain;
  read(given, options);
  read(given, chain.adaptation);
  given("chains", options.chains)("thin", options.thin)("save_warmup", options.save_warmup);
  given("fixed_parameters", options.fixed_parameters);
  given("warmup", chain.warmup)("draws", chain.draws)("max_depth", chain.max_depth)("init_radius", chain.init_radius);
  given("integration_time", chain.integration_time)("step_size_jitter", chain.step_size_jitter);
  options.metrics = given.values("initial_metric");
  run::validate(options);  // Before there is a table for each chain.
  return start(model, given, Kind::kChain, options.first_id, options.chains,
               [=](Run& run) { run::sample(*model.loaded, options, run, run); });
}

Job optimize(const Model& model, const Dictionary& arguments) {
  Arguments given(arguments);
  run::OptimizeOptions options;
  bool require_progress = true;
  read(given, options);
  read(given, options.optimizer);
  given("init_radius", options.init_radius)("jacobian", options.jacobian)("save_iterations", options.save_iterations);
  given("require_progress", require_progress);
  return start(model, given, Kind::kOptimum, 1, 1, [=](Run& run) {
    using inference::Termination;
    const inference::Optimum optimum = run::optimize(*model.loaded, options, run, run);
    if (require_progress) run::require_progress(optimum);
    const Termination end = optimum.termination;
    run.outcome = {.converged = end != Termination::kNoProgress && end != Termination::kIterationLimit,
                   .iterations = optimum.iterations};
  });
}

Job laplace(const Model& model, const Dictionary& arguments) {
  Arguments given(arguments);
  run::LaplaceOptions options;
  read(given, options);
  read(given, options.optimizer);
  given("init_radius", options.init_radius)("jacobian", options.jacobian)("draws", options.draws);
  for (run::Values& mode : given.values("mode")) options.mode = std::move(mode);
  return start(model, given, Kind::kLaplace, 1, 1,
               [=](Run& run) { run.outcome = run::laplace(*model.loaded, options, run, run); });
}

Job pathfinder(const Model& model, const Dictionary& arguments) {
  Arguments given(arguments);
  run::PathfinderOptions options;
  read(given, options);
  read(given, options.optimizer);
  given("init_radius", options.init_radius)("draws", options.draws)("paths", options.paths);
  given("path_draws", options.path_draws)("elbo_draws", options.elbo_draws)("resample", options.resample);
  return start(model, given, Kind::kPathfinder, 1, 1,
               [=](Run& run) { run.outcome = run::pathfinder(*model.loaded, options, run, run); });
}

Job variational(const Model& model, const Dictionary& arguments) {
  Arguments given(arguments);
  run::VariationalOptions options;
  inference::AdviOptions& advi = options.advi;
  read(given, options);
  given("init_radius", options.init_radius)("draws", options.draws);
  given.choice("algorithm", advi.full_rank, std::array{"meanfield", "fullrank"});
  given("iterations", advi.iterations)("gradient_draws", advi.gradient_draws)("elbo_draws", advi.elbo_draws);
  given("elbo_interval", advi.elbo_interval)("tol_rel_obj", advi.tol_rel_obj)("eta", advi.eta);
  given("adapt_iterations", advi.adapt_iterations);
  return start(model, given, Kind::kVariational, 1, 1,
               [=](Run& run) { run.outcome = run::variational(*model.loaded, options, run, run); });
}

Job generate(const Model& model,
             const nb::ndarray<const double, nb::ndim<3>, nb::c_contig, nb::device::cpu>& parameters,
             const Dictionary& arguments) {
  if (parameters.shape(2) != model->parameter_columns()) throw nb::value_error("the draws have the wrong size");
  Arguments given(arguments);
  run::GenerateOptions options;
  read(given, options);
  given("all_columns", options.all_columns);
  const auto chains = std::make_shared<std::vector<run::ParameterDraws>>();
  const size_t size = parameters.shape(1) * parameters.shape(2);
  for (size_t k = 0; k < parameters.shape(0); ++k) {
    const double* first = parameters.data() + k * size;
    chains->push_back({"chain " + std::to_string(k + 1), parameters.shape(1), {first, first + size}});
  }
  return start(model, given, Kind::kGenerated, 1, static_cast<int>(chains->size()),
               [=](Run& run) { run::generate(*model.loaded, *chains, options, run, run); });
}

Job test_gradient(const Model& model, const Dictionary& arguments) {
  Arguments given(arguments);
  run::GradientTestOptions options;
  read(given, options);
  given("init_radius", options.init_radius)("epsilon", options.epsilon)("error", options.error).finish();
  const auto work = [=](Watcher& watcher) {
    const run::GradientTest test = run::test_gradient(*model.loaded, options, watcher);
    const inference::Point& at = test.point;
    return deliver(std::tuple(at.position, at.log_density, at.gradient, test.finite_differences, test.agrees));
  };
  return Job(work, model.prints);
}

}  // namespace

void bind_methods(nb::class_<Model>& model) {
  model.def("sample", sample)
      .def("optimize", optimize)
      .def("laplace", laplace)
      .def("pathfinder", pathfinder)
      .def("variational", variational)
      .def("generate", generate)
      .def("test_gradient", test_gradient);
}

}  // namespace stanchion::python
