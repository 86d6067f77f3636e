#include "cmdstan/methods.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "cmdstan/messages.hpp"
#include "io/stan_csv.hpp"
#include "run/draws.hpp"
#include "run/initial_values.hpp"
#include "run/methods.hpp"
#include "run/sample.hpp"

namespace stanchion::cmdstan {
namespace {

using inference::AdaptationOptions;
using Method = AdaptationOptions::Method;
using Shape = AdaptationOptions::Shape;
using Algorithm = inference::OptimizerOptions::Algorithm;

constexpr int kStaticDepth = 20;  // CmdStan's static trajectories have no limit on their steps.

struct Job {
  const Invocation& invocation;
  const Argument& method;
  const run::LoadedModel& model;
  Files& files;
  Console& console;

  template <typename Options>
  Options options() const {
    Options result;
    result.init_radius = invocation.configure(result);
    return result;
  }

  // Writing the output must not destroy it.
  std::string input(std::string_view name) const {
    const std::string& path = method[name].value;
    if (path.empty()) throw Error(fmt::format("{} needs the argument {}=FILE", method.value, name));
    std::error_code ignored;
    if (path == invocation.output("file").value || std::filesystem::equivalent(path, files.only_file(), ignored)) {
      throw Error(fmt::format("'{}' is both {} and the output file. Choose another output file", path, name));
    }
    return path;
  }
};

template <typename Value, size_t kCount>
Value setting_or(const Invocation& invocation, const char* name, const std::array<const char*, kCount>& names,
                 Value usual) {
  const std::string text = invocation.setting(name);
  const auto found = std::ranges::find(names, text);
  if (found != names.end()) return static_cast<Value>(found - names.begin());
  if (text.empty()) return usual;
  throw Error(fmt::format("{} must be one of {}, and not '{}'", name, fmt::join(names, ", "), text));
}

// Arguments that describe Stan's warm-up get it. Ours keeps to a diagonal metric, since the header says diag_e before
// warm-up begins, and users pass the reported metric and step size on to later runs.
AdaptationOptions adaptation_of(const Invocation& invocation) {
  const Argument& adapt = invocation.method()["adapt"];
  const Argument& hmc = invocation.method()["algorithm"];
  const bool describes_stans = std::ranges::any_of(
      std::array{&adapt["gamma"], &adapt["kappa"], &adapt["t0"], &adapt["init_buffer"], &adapt["term_buffer"],
                 &adapt["window"], &hmc["metric"], &hmc["metric_file"], &hmc["stepsize"]},
      &Argument::given);
  AdaptationOptions options{.delta = adapt["delta"].real(),
                            .gamma = adapt["gamma"].real(),
                            .kappa = adapt["kappa"].real(),
                            .t0 = adapt["t0"].real(),
                            .init_buffer = adapt["init_buffer"].integer(),
                            .term_buffer = adapt["term_buffer"].integer(),
                            .window = adapt["window"].integer()};
  options.method = setting_or(invocation, "STANCHION_ADAPTATION", std::array{"fisher", "stan"},
                              describes_stans ? Method::kStan : Method::kFisher);
  if (!adapt["engaged"].is_true()) options.method = Method::kNone;
  const std::string& metric = hmc["metric"].value;
  options.shape = metric == "unit_e" ? Shape::kUnit : metric == "dense_e" ? Shape::kDense : Shape::kDiagonal;
  const bool any_form = setting_or(invocation, "STANCHION_METRIC", std::array{"diag", "auto"}, false);
  if (any_form && options.method == Method::kFisher && !hmc["metric"].given) options.shape = Shape::kAuto;
  if (options.method != Method::kFisher || hmc["stepsize"].given) options.step_size = hmc["stepsize"].real();
  return options;
}

void configure_hmc(const Job& job, run::SampleOptions& options) {
  const Argument& adapt = job.method["adapt"];
  if (adapt["engaged"].is_true() && options.chain.warmup == 0) {
    throw Error("num_warmup must be greater than zero if adaptation is enabled");
  }
  const Argument& hmc = job.method["algorithm"];
  options.chain.adaptation = adaptation_of(job.invocation);
  options.chain.step_size_jitter = hmc["stepsize_jitter"].real();
  const Argument& engine = hmc["engine"];
  options.chain.max_depth = engine.value == "nuts" ? engine["max_depth"].integer() : kStaticDepth;
  if (engine.value == "static") options.chain.integration_time = engine["int_time"].real();
  if (hmc["metric"].value != "unit_e") options.metrics = job.invocation.chain_inputs(hmc["metric_file"].value);
  job.files.further_header = {fmt::format(
      "stanchion_adaptation = {}", run::kAdaptationNames.at(static_cast<size_t>(options.chain.adaptation.method)))};
}

int sample(const Job& job) {
  run::SampleOptions options;
  options.chain.init_radius = job.invocation.configure(options);
  options.chains = job.invocation.chains();
  options.chain.draws = job.method["num_samples"].integer();
  options.chain.warmup = job.method["num_warmup"].integer();
  options.thin = job.method["thin"].integer();
  options.save_warmup = job.method["save_warmup"].is_true();
  options.save_diagnostics = !job.invocation.output("diagnostic_file").value.empty();
  options.fixed_parameters = job.method["algorithm"].value == "fixed_param";
  if (!options.fixed_parameters) configure_hmc(job, options);
  if (!options.fixed_parameters && job.model->unconstrained_size() == 0) {
    // The draws are independent, so only those that are written need be made.
    const auto rows = [&](int iterations) { return iterations == 0 ? 0 : 1 + (iterations - 1) / options.thin; };
    const int warmup_rows = options.save_warmup ? rows(options.chain.warmup) : 0;
    job.files.idle_warmup_rows = warmup_rows;
    options.chain.draws = warmup_rows + rows(options.chain.draws);
    options.thin = 1;
  }
  run::sample(job.model, options, job.files, job.console);
  return 0;
}

void read_tolerances(const Argument& group, inference::OptimizerOptions& options) {
  if (options.algorithm == Algorithm::kNewton) return;
  options.init_alpha = group["init_alpha"].real();
  options.tol_obj = group["tol_obj"].real();
  options.tol_rel_obj = group["tol_rel_obj"].real();
  options.tol_grad = group["tol_grad"].real();
  options.tol_rel_grad = group["tol_rel_grad"].real();
  options.tol_param = group["tol_param"].real();
  if (options.algorithm == Algorithm::kLbfgs) options.history = group["history_size"].integer();
}

int optimize(const Job& job) {
  auto options = job.options<run::OptimizeOptions>();
  const Argument& algorithm = job.method["algorithm"];
  if (algorithm.value == "bfgs") options.optimizer.algorithm = Algorithm::kBfgs;
  if (algorithm.value == "newton") options.optimizer.algorithm = Algorithm::kNewton;
  read_tolerances(algorithm, options.optimizer);
  options.optimizer.iterations = job.method["iter"].integer();
  options.jacobian = job.method["jacobian"].is_true();
  options.save_iterations = job.method["save_iterations"].is_true();
  const inference::Optimum optimum = run::optimize(job.model, options, job.files, job.console);
  // cmdstanr takes the run for a fit if it sees either verdict on stdout.
  const bool failed = optimum.termination == inference::Termination::kNoProgress;
  fmt::print(failed ? stderr : stdout, "{}\n", describe_termination(optimum.termination));
  run::require_progress(optimum);
  return 0;
}

bool is_csv(const std::string& path) { return path.ends_with(".csv"); }

// A data file must have all the parameters, unlike initial values.
std::vector<double> whole_point(const model::Model& model, const io::Data& values) {
  std::vector<double> point(model.unconstrained_size());
  model.unconstrain_all(values, point);
  return point;
}

int laplace(const Job& job) {
  auto options = job.options<run::LaplaceOptions>();
  const std::string mode = job.input("mode");
  if (!is_csv(mode)) {
    whole_point(*job.model, io::read_data(mode));
  } else if (run::ChainDraws(mode, 1).setting("method") != "optimize") {
    throw Error(fmt::format("the mode '{}' does not come from the optimize method", mode));
  }
  options.mode = {mode};
  options.jacobian = job.method["jacobian"].is_true();
  options.draws = job.method["draws"].integer();
  options.calculate_lp = job.method["calculate_lp"].is_true();
  run::laplace(job.model, options, job.files, job.console);
  return 0;
}

int pathfinder(const Job& job) {
  auto options = job.options<run::PathfinderOptions>();
  read_tolerances(job.method, options.optimizer);
  options.optimizer.iterations = job.method["max_lbfgs_iters"].integer();
  options.paths = job.invocation.chains();
  options.path_draws = job.method["num_draws"].integer();
  options.elbo_draws = job.method["num_elbo_draws"].integer();
  options.draws = job.method["num_psis_draws"].integer();
  options.calculate_lp = job.method["calculate_lp"].is_true();
  options.evaluated_draws = options.elbo_draws;
  options.resample = options.paths > 1 && job.method["psis_resample"].is_true();
  options.save_paths = options.paths > 1 && (job.method["save_single_paths"].is_true() ||
                                             !job.invocation.output("diagnostic_file").value.empty());
  options.skip_failed_starts = options.paths > 1;
  run::pathfinder(job.model, options, job.files, job.console);
  return 0;
}

int variational(const Job& job) {
  auto options = job.options<run::VariationalOptions>();
  const Argument& adapt = job.method["adapt"];
  options.advi = {.full_rank = job.method["algorithm"].value == "fullrank",
                  .iterations = job.method["iter"].integer(),
                  .gradient_draws = job.method["grad_samples"].integer(),
                  .elbo_draws = job.method["elbo_samples"].integer(),
                  .eta = adapt["engaged"].is_true() ? 0 : job.method["eta"].real(),
                  .adapt_iterations = adapt["iter"].integer(),
                  .tol_rel_obj = job.method["tol_rel_obj"].real(),
                  .elbo_interval = job.method["eval_elbo"].integer()};
  options.draws = job.method["output_samples"].integer();
  const run::Approximation result = run::variational(job.model, options, job.files, job.console);
  say(result.converged ? "COMPLETED." : "The algorithm may not have converged.");
  return 0;
}

// Of every row, as in CmdStan: clients line the results up with saved warm-up, and with ADVI's mean.
run::ParameterDraws all_rows(const std::string& path, const model::Model& model) {
  const io::CsvTable table = io::read_csv(path, run::kAllColumns);
  const std::vector<size_t> columns = run::locate_parameters(table.names, model, path);
  run::ParameterDraws draws{path, table.rows()};
  for (size_t row = 0; row < table.rows(); ++row) {
    for (const size_t column : columns) draws.values.push_back(table.values[row * table.width + column]);
  }
  return draws;
}

int generate_quantities(const Job& job) {
  run::GenerateOptions options;
  job.invocation.configure(options);
  std::vector<run::ParameterDraws> chains;
  for (const std::string& path : job.invocation.chain_files(job.input("fitted_params"), "", ".csv")) {
    chains.push_back(all_rows(path, *job.model));
  }
  run::generate(job.model, chains, options, job.files, job.console);
  return 0;
}

io::CsvWriter open_only_file(const Job& job, const model::DeviceRequest& placement) {
  io::CsvWriter file(job.files.only_file(), {.replace = true, .digits = job.invocation.digits()});
  for (const std::string& line : job.invocation.header(placement.device, placement.precision)) file.comment(line);
  return file;
}

int diagnose_gradient(const Job& job) {
  auto options = job.options<run::GradientTestOptions>();
  options.epsilon = job.method["test"]["epsilon"].real();
  options.error = job.method["test"]["error"].real();
  const run::GradientTest test = run::test_gradient(job.model, options, job.console);
  std::vector<std::string> lines = {"", fmt::format(" Log probability={:g}", test.point.log_density), "",
                                    " param idx           value           model     finite diff           error"};
  for (size_t i = 0; i < test.agrees.size(); ++i) {
    const double exact = test.point.gradient[i];
    lines.push_back(fmt::format("{:10}{:16g}{:16g}{:16g}{:16g}", i, test.point.position[i], exact,
                                test.finite_differences[i], exact - test.finite_differences[i]));
  }
  say(fmt::format("TEST GRADIENT MODE\n{}", fmt::join(lines, "\n")));
  io::CsvWriter file = open_only_file(job, options.placement);
  for (const std::string& line : lines) file.comment(line);
  file.close();
  return std::ranges::count(test.agrees, false) == 0 ? 0 : 1;
}

using Points = std::vector<std::vector<double>>;

Points unconstrained_points(const std::string& path, size_t size) {
  const io::Data file = io::read_data(path);
  const auto found = file.find("params_r");
  if (found == file.end()) throw Error(fmt::format("'{}' has no params_r", path));
  const io::Array& array = found->second;
  if (!array.problem.empty()) throw Error(array.problem);
  if (array.dims.size() > 2 || std::cmp_not_equal(array.dims.empty() ? 1 : array.dims.back(), size)) {
    throw Error(fmt::format("params_r in '{}' must be one or more vectors of {} unconstrained values", path, size));
  }
  Points points(array.dims.size() == 2 ? array.dims[0] : 1);
  for (size_t k = 0; k < points.size() * size; ++k) {
    points[k % points.size()].push_back(array.is_int ? array.ints[k] : array.reals[k]);
  }
  return points;
}

Points constrained_points(const std::string& path, const model::Model& model) {
  if (!is_csv(path)) return {whole_point(model, io::read_data(path))};
  const run::ParameterDraws draws = all_rows(path, model);
  const size_t width = model.parameter_columns();
  const auto unconstrainer = model.unconstrainer();
  Random unused(0, 0);
  Points points(draws.draws, std::vector<double>(model.unconstrained_size()));
  for (size_t k = 0; k < points.size(); ++k) {
    const std::string rejection =
        unconstrainer->write(std::span(draws.values).subspan(k * width, width), unused, points[k]);
    if (!rejection.empty()) throw Error(fmt::format("row {} of '{}' is not valid:\n{}", k + 1, path, rejection));
  }
  return points;
}

int log_prob(const Job& job) {
  const bool constrained = !job.method["constrained_params"].value.empty();
  if (constrained == !job.method["unconstrained_params"].value.empty()) {
    throw Error("log_prob needs one of constrained_params=FILE and unconstrained_params=FILE");
  }
  const Points points = constrained
                            ? constrained_points(job.input("constrained_params"), *job.model)
                            : unconstrained_points(job.input("unconstrained_params"), job.model->unconstrained_size());
  model::DeviceRequest request = job.options<run::MethodOptions>().placement;
  request.chains = 1;
  request.evaluations = static_cast<double>(points.size());
  const model::Terms terms{.jacobian = job.method["jacobian"].is_true()};
  const auto gradient = job.model.gradient(request, terms);
  const auto evaluator = gradient->evaluator();
  std::vector<std::string> names = {"lp__"};
  for (const std::string& name : job.model->unconstrained_names()) names.push_back("g_" + name);
  io::CsvWriter file = open_only_file(job, {.device = gradient->device, .precision = gradient->precision});
  file.header(names);
  std::vector<double> row(names.size());
  for (const std::vector<double>& point : points) {
    model::Evaluation evaluation{point.data(), row.data() + 1};
    evaluator->evaluate({&evaluation, 1});
    if (evaluation.rejected) throw Error("the point is rejected:\n" + job.model->explain_rejection(point, terms));
    row[0] = evaluation.log_density;
    file.row(row);
  }
  file.close();
  return 0;
}

}  // namespace

int run_method(const Invocation& invocation, const run::LoadedModel& model, Files& files, Console& console) {
  const std::map<std::string_view, int (*)(const Job&)> methods = {{"sample", sample},
                                                                   {"optimize", optimize},
                                                                   {"laplace", laplace},
                                                                   {"pathfinder", pathfinder},
                                                                   {"variational", variational},
                                                                   {"generate_quantities", generate_quantities},
                                                                   {"diagnose", diagnose_gradient},
                                                                   {"log_prob", log_prob}};
  try {
    return methods.at(invocation.method().value)({invocation, invocation.method(), model, files, console});
  } catch (const Error& error) {
    if (invocation.method().value == "sample") files.add_missing_chains();
    if (console.has_started() || !invocation["init"].given) throw;
    throw Worded(as_start_message(error.what()));
  }
}

}  // namespace stanchion::cmdstan
