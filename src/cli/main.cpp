#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <cmath>
#include <iostream>
#include <limits>

#include "base/error.hpp"
#include "base/error_message.hpp"
#include "capi/directory.hpp"
#include "cli/commands.hpp"
#include "cli/main.hpp"
#include "cli/sparse.hpp"
#include "cmdstan/directory.hpp"
#include "ranks/reported.hpp"
#include "run/precision.hpp"

namespace stanchion::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;
constexpr int kMostShards = 10'000;

template <typename T>
bool parse_whole_text(const std::string& text, T& value) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size();
}

// CLI11's own conversion would take 010 for octal and wrap a negative seed.
template <typename T>
CLI::Option* add_count(CLI::App& command, const std::string& name, T& value, const std::string& help, T least,
                       T most = std::numeric_limits<T>::max()) {
  const auto store = [name, &value, least, most](const std::string& text) {
    if (parse_whole_text(text, value) && value >= least && value <= most) return;
    throw CLI::ValidationError(name, "expected a whole number from " + std::to_string(least) + " to " +
                                         std::to_string(most) + ", not '" + text + "'");
  };
  CLI::Option* option = command.add_option_function<std::string>(name, store, help)->type_name("N");
  return value > 0 ? option->default_str(std::to_string(value)) : option;
}

template <typename Path>
void add_include_paths(CLI::App& command, std::vector<Path>& paths) {
  command.add_option("--include-path", paths, "A folder to search for #include files; may be repeated")
      ->type_name("DIR")
      ->allow_extra_args(false);
}

void add_inputs(CLI::App& command, run::Inputs& inputs) {
  command.add_option("model", inputs.program, "The Stan program")->required()->type_name("FILE");
  command.add_option("--data", inputs.data, "Data, as JSON or R dump")->type_name("FILE");
  add_include_paths(command, inputs.include_paths);
}

void add_device(CLI::App& command, std::string& device) {
  command.add_option("--device", device, "auto, cpu, cuda[:N,...] or opencl[:N,...]")
      ->type_name("NAME")
      ->default_str(device);
}

void add_processors(CLI::App& command, std::string& device, int& threads) {
  add_device(command, device);
  add_count(command, "--threads", threads, "The most threads to use (default: one for each core)", 1);
}

CLI::Option* add_shard(CLI::App& command, bool& shard) {
  return command.add_flag("--shard", shard, "Under mpirun, split the likelihood's rows among the ranks");
}

CLI::Option* add_positive(CLI::App& command, const std::string& name, const std::function<void(double)>& store,
                          const std::string& help) {
  const auto parse = [name, store](const std::string& text) {
    double value = 0;
    if (parse_whole_text(text, value) && std::isfinite(value) && value > 0) return store(value);
    throw CLI::ValidationError(name, "expected a positive number, not '" + text + "'");
  };
  return command.add_option_function<std::string>(name, parse, help)->type_name("X");
}

// The first of `names` is the default, and each stands for the value with its index.
template <typename Value>
void add_choice(CLI::App& command, const std::string& name, Value& value, const std::vector<std::string>& names,
                const std::string& help) {
  const auto store = [&value, names](const std::string& text) {
    value = static_cast<Value>(std::ranges::find(names, text) - names.begin());
  };
  command.add_option_function<std::string>(name, store, help)
      ->check(CLI::IsMember(names))
      ->type_name("")
      ->default_str(names.front());
}

void add_precision(CLI::App& command, device::Precision& precision) {
  add_choice(command, "--precision", precision, {run::kPrecisionNames.begin(), run::kPrecisionNames.end()},
             "With mixed, a GPU computes the rows in float32, checked against float64");
}

// False if the text is no number, and so names a file.
bool parse_radius(const std::string& text, double& radius) {
  double value = 0;
  if (!parse_whole_text(text, value)) return false;
  if (!std::isfinite(value) || value < 0)
    throw CLI::ValidationError("--init", "a radius must be finite and not negative");
  radius = value;
  return true;
}

void add_tuning(CLI::App& command, SampleOptions& options) {
  inference::AdaptationOptions& adaptation = options.chain.adaptation;
  add_choice(command, "--adaptation", adaptation.method, {run::kAdaptationNames.begin(), run::kAdaptationNames.end()},
             "How warm-up sets the metric and the step size");
  add_choice(command, "--metric", adaptation.shape, {run::kMetricNames.begin(), run::kMetricNames.end()},
             "The form of the metric");
  const auto store_metrics = [&options](const std::vector<std::string>& files) {
    for (const std::string& file : files) options.metrics.push_back({file});
  };
  command
      .add_option_function<std::vector<std::string>>("--metric-file", store_metrics,
                                                     "The first metric; may be repeated, once for each chain")
      ->type_name("FILE")
      ->allow_extra_args(false);
  command.add_flag("--save-metric", options.folder.save_metric, "Write chain_1_metric.json, ... after warm-up");
  add_positive(
      command, "--step-size", [&adaptation](double value) { adaptation.step_size = value; },
      "The first step size, which --adaptation none keeps");
  add_positive(
      command, "--integration-time", [&options](double value) { options.chain.integration_time = value; },
      "Run static HMC with trajectories of this length");
}

void add_keep(CLI::App& command, std::vector<std::string>& keep) {
  command.add_option("--keep", keep, "Write only these variables")
      ->type_name("A,B")
      ->delimiter(',')
      ->allow_extra_args(false);
}

void add_output(CLI::App& command, SampleOptions& options) {
  CLI::Option* output =
      command.add_option("--output", options.folder.path, "The folder for chain_1.csv, ... (default: a new one)")
          ->type_name("DIR");
  CLI::Option* overwrite =
      command.add_flag("--overwrite", options.folder.overwrite, "Replace the chains that the folder already has");
  command.add_flag("--resume", options.folder.resume, "Go on from the folder's checkpoints")
      ->needs(output)
      ->excludes(overwrite);
  add_positive(
      command, "--checkpoint-every", [&options](double value) { options.folder.checkpoint_seconds = value; },
      "Seconds between checkpoints")
      ->default_str("30");
  command.add_flag("--save-warmup", options.save_warmup, "Write the warm-up iterations too");
  add_keep(command, options.keep);
  add_choice(command, "--format", options.folder.binary, {"csv", "npy"}, "Text or binary draws");
}

void add_sample(CLI::App& app, SampleOptions& options) {
  CLI::App& command = *app.add_subcommand("sample", "Draw from the posterior with NUTS");
  add_inputs(command, options.inputs);
  add_count(command, "--chains", options.chains, "Chains", 1, 10'000);
  add_count(command, "--first-chain", options.first_id, "The number of the first chain", 1, 1'000'000'000);
  add_count(command, "--warmup", options.chain.warmup, "Warm-up iterations in each chain", 0);
  add_count(command, "--draws", options.chain.draws, "Iterations after warm-up in each chain", 0);
  add_count(command, "--thin", options.thin, "Keep every Nth iteration", 1);
  CLI::Option* seed = add_count<uint64_t>(command, "--seed", options.seed, "Seed (default: a random one)", 0);
  const auto store_init = [&options](const std::string& text) {
    if (!parse_radius(text, options.chain.init_radius)) options.initial_values.push_back({text});
  };
  command
      .add_option_function<std::vector<std::string>>(
          "--init", [store_init](const std::vector<std::string>& texts) { std::ranges::for_each(texts, store_init); },
          "Initial values (once, or once for each chain), or the radius of random ones")
      ->allow_extra_args(false)
      ->type_name("FILE|RADIUS")
      ->default_str("2");
  const auto store_delta = [&delta = options.chain.adaptation.delta](const std::string& text) {
    if (parse_whole_text(text, delta) && delta > 0 && delta < 1) return;
    throw CLI::ValidationError("--adapt-delta", "expected a number between 0 and 1, not '" + text + "'");
  };
  command.add_option_function<std::string>("--adapt-delta", store_delta, "The acceptance rate that warm-up aims for")
      ->type_name("X")
      ->default_str("0.8");
  add_count(command, "--max-depth", options.chain.max_depth, "A trajectory has fewer than 2^N steps", 1, 30);
  command.add_flag("--fixed-parameters", options.fixed_parameters, "Stay at the initial values");
  add_tuning(command, options);
  add_processors(command, options.placement.device, options.threads);
  add_precision(command, options.placement.precision);
  add_shard(command, options.shard);
  add_output(command, options);
  command.callback([&options, seed] {
    options.seed_given = seed->count() > 0;
    if (!options.seed_given) options.seed = run::random_seed();
    sample(options);
  });
}

// The options live as long as the command's callback.
template <typename Options>
std::pair<CLI::App&, Options&> add_command(CLI::App& app, const std::string& name, const std::string& help,
                                           void (*action)(const Options&)) {
  const auto options = std::make_shared<Options>();
  return {*app.add_subcommand(name, help)->callback([options, action] { action(*options); }), *options};
}

void add_real(CLI::App& command, const std::string& name, double& value, const std::string& help, bool may_be_zero) {
  const auto store = [name, &value, may_be_zero](const std::string& text) {
    if (parse_whole_text(text, value) && std::isfinite(value) && (value > 0 || (value == 0 && may_be_zero))) return;
    throw CLI::ValidationError(name,
                               fmt::format("expected a positive number{}, not '{}'", may_be_zero ? " or 0" : "", text));
  };
  CLI::Option* option = command.add_option_function<std::string>(name, store, help)->type_name("X");
  if (value > 0) option->default_str(fmt::format("{:g}", value));
}

void add_seed(CLI::App& command, uint64_t& seed) {
  add_count<uint64_t>(command, "--seed", seed, "Seed (default: a random one)", 0);
  seed = run::random_seed();
}

void add_start(CLI::App& command, Files& files, run::MethodOptions& options) {
  add_inputs(command, files.inputs);
  add_seed(command, options.seed);
  const auto store = [&options](const std::string& text) {
    if (!parse_radius(text, options.init_radius)) options.initial_values = {{text}};
  };
  command.add_option_function<std::string>("--init", store, "Initial values, or the radius of random ones")
      ->type_name("FILE|RADIUS")
      ->default_str("2");
  add_processors(command, options.placement.device, options.threads);
  add_precision(command, options.placement.precision);
  add_shard(command, files.shard);
}

template <typename Options>
void add_result(CLI::App& command, Options& options) {
  add_keep(command, options.keep);
  command.add_option("--output", options.folder.path, "The folder for the result (default: a new one)")
      ->type_name("DIR");
  command.add_flag("--overwrite", options.folder.overwrite, "Replace the result that the folder already has");
}

void add_optimizer(CLI::App& command, inference::OptimizerOptions& options) {
  add_count(command, "--iterations", options.iterations, "The most iterations", 1);
  add_count(command, "--history", options.history, "The steps that L-BFGS remembers", 1, 10'000);
  add_real(command, "--init-alpha", options.init_alpha, "The first step to try along the gradient", false);
  add_real(command, "--tol-obj", options.tol_obj, "Stop if the log density rises less", true);
  add_real(command, "--tol-rel-obj", options.tol_rel_obj, "The same, relative, in machine epsilons", true);
  add_real(command, "--tol-grad", options.tol_grad, "Stop if the gradient is shorter", true);
  add_real(command, "--tol-rel-grad", options.tol_rel_grad, "The same, relative, in machine epsilons", true);
  add_real(command, "--tol-param", options.tol_param, "Stop if a step is shorter", true);
}

void add_mode_search(CLI::App& command, inference::OptimizerOptions& options) {
  add_choice(command, "--algorithm", options.algorithm, {run::kOptimizerNames.begin(), run::kOptimizerNames.end()},
             "The optimiser");
  add_optimizer(command, options);
}

void add_optimize(CLI::App& app) {
  auto [command, options] = add_command(app, "optimize", "Find a mode", optimize);
  add_start(command, options, options);
  add_result(command, options);
  command.add_flag("--jacobian", options.jacobian, "Find the mode on the unconstrained scale");
  command.add_flag("--save-iterations", options.save_iterations, "Write every point on the way");
  add_mode_search(command, options.optimizer);
}

void add_laplace(CLI::App& app) {
  auto [command, options] = add_command(app, "laplace", "Draw from a normal approximation at the mode", laplace);
  add_start(command, options, options);
  add_result(command, options);
  add_count(command, "--draws", options.draws, "Draws", 1);
  const auto store_mode = [&mode = options.mode](const std::string& file) { mode = run::Values{file}; };
  command
      .add_option_function<std::string>("--mode", store_mode,
                                        "The mode, from optimize or as JSON (default: search for it)")
      ->type_name("FILE")
      ->excludes("--init");
  command.add_flag("!--no-jacobian", options.jacobian, "Leave the Jacobian out of the density");
  add_mode_search(command, options.optimizer);
}

void add_pathfinder(CLI::App& app) {
  auto [command, options] =
      add_command(app, "pathfinder", "Draw from approximations along optimisers' paths", pathfinder);
  add_start(command, options, options);
  add_result(command, options);
  CLI::Option* draws = add_count(command, "--draws", options.draws, "Draws after resampling", 1);
  add_count(command, "--paths", options.paths, "Paths", 1, 10'000);
  add_count(command, "--path-draws", options.path_draws, "Draws from each path", 1);
  add_count(command, "--elbo-draws", options.elbo_draws, "Draws that judge each approximation", 1);
  command.add_flag("!--no-resample", options.resample, "Write all the paths' draws")->excludes(draws);
  add_optimizer(command, options.optimizer);
}

void add_variational(CLI::App& app) {
  auto [command, options] =
      add_command(app, "variational", "Draw from a normal approximation fitted by ADVI", variational);
  inference::AdviOptions& advi = options.advi;
  add_start(command, options, options);
  add_result(command, options);
  add_count(command, "--draws", options.draws, "Draws", 1);
  add_choice(command, "--algorithm", advi.full_rank, {"meanfield", "fullrank"}, "The form of the covariance");
  add_count(command, "--iterations", advi.iterations, "The most iterations", 1);
  add_count(command, "--gradient-draws", advi.gradient_draws, "Draws for each gradient of the ELBO", 1);
  add_count(command, "--elbo-draws", advi.elbo_draws, "Draws for each value of the ELBO", 1);
  add_count(command, "--elbo-interval", advi.elbo_interval, "Iterations between values of the ELBO", 1);
  add_real(command, "--tol-rel-obj", advi.tol_rel_obj, "Stop if the ELBO changes by a smaller share", true);
  add_real(command, "--eta", advi.eta, "The scale of the steps (default: chosen by trials)", false);
  add_count(command, "--adapt-iterations", advi.adapt_iterations, "Iterations in each trial", 1);
}

void add_generate(CLI::App& app) {
  auto [command, options] = add_command(app, "generate", "Run generated quantities on earlier draws", generate);
  add_inputs(command, options.inputs);
  command.add_option("--from", options.from, "A folder of chains, or a table of draws")
      ->required()
      ->type_name("DIR|FILE");
  add_seed(command, options.seed);
  add_processors(command, options.placement.device, options.threads);
  add_result(command, options);
}

void add_test_gradient(CLI::App& app) {
  auto [command, options] =
      add_command(app, "test-gradient", "Compare the gradient with finite differences", test_gradient);
  add_start(command, options, options);
  add_real(command, "--epsilon", options.epsilon, "The step of the differences", false);
  add_real(command, "--error", options.error, "The largest error; relative where the gradient is above 1", false);
}

void add_diagnose(CLI::App& app) {
  auto [command, options] = add_command(app, "diagnose", "Check a fit, and say what to do next", diagnose);
  command.add_option("fit", options.fit, "A folder of chains, or one file")->required()->type_name("DIR|FILE");
  command.add_flag("--json", options.json, "Print the figures as JSON");
}

void add_report(CLI::App& app) {
  auto [command, options] = add_command(app, "report", "Plot a fit on one HTML page", report);
  command.add_option("fit", options.fit, "A folder of chains, or one file")->required()->type_name("DIR|FILE");
  command.add_option("--output", options.output, "The page (default: report.html in the folder)")->type_name("FILE");
  command.add_option("--variables", options.variables, "Show these, such as mu or theta.2")
      ->type_name("A,B")
      ->delimiter(',')
      ->allow_extra_args(false);
}

void add_log_prob(CLI::App& app, LogProbOptions& options) {
  CLI::App& command = *app.add_subcommand("log-prob", "Print the log density and its gradient at given points");
  add_inputs(command, options.inputs);
  command.add_option("--at", options.points, "A JSON list of unconstrained points")->required()->type_name("FILE");
  add_processors(command, options.device, options.threads);
  add_precision(command, options.precision);
  command.add_flag("--require-device", options.require_device, "Fail if a loop over rows would stay on the host");
  CLI::Option* time = command.add_flag("--time", options.time, "Also time the gradient");
  add_count(command, "--chains", options.chains, "Time a batch of this many points", 1, 10'000)->needs(time);
  add_count<uint64_t>(command, "--seed", options.seed, "Seed for random numbers in transformed data", 0);
  const auto store_shard = [&only = options.only_shard](const std::string& text) {
    const size_t slash = text.find('/');
    if (slash != std::string::npos && parse_whole_text(text.substr(0, slash), only.first) &&
        parse_whole_text(text.substr(slash + 1), only.second) && 1 <= only.first && only.first <= only.second &&
        only.second <= kMostShards)
      return;
    throw CLI::ValidationError("--only-shard",
                               fmt::format("expected K/R with 1 <= K <= R <= {}, not '{}'", kMostShards, text));
  };
  CLI::Option* shard = add_shard(command, options.shard);
  command
      .add_option_function<std::string>("--only-shard", store_shard, "Evaluate only the Kth of R shards, without MPI")
      ->type_name("K/R")
      ->excludes(shard);
  command.callback([&options] { log_prob(options); });
}

void add_explain(CLI::App& app, ExplainOptions& options) {
  CLI::App& command = *app.add_subcommand("explain", "Show where each line of a program runs, and why");
  add_inputs(command, options.inputs);
  add_device(command, options.device);
  add_precision(command, options.precision);
  add_count(command, "--chains", options.chains, "Chains", 1, 10'000);
  command.add_flag("--profile", options.profile, "Also time each step");
  command.callback([&options] { explain(options); });
}

CLI::App& add_sparse_command(CLI::App& app, const char* name, const char* help, SparseOptions& options) {
  CLI::App& command = *app.add_subcommand(name, help);
  command.add_option("matrix", options.matrix, "A square matrix, as a Matrix Market file")
      ->required()
      ->type_name("FILE");
  add_positive(
      command, "--tolerance", [&options](double value) { options.tolerance = value; },
      "Of the relative residual (default: 1e-8)");
  add_count(command, "--max-iterations", options.most_iterations, "The most iterations", 1);
  add_count(command, "--block-size", options.block_size, "The unknowns at each node", 1);
  CLI::Option* modes =
      command.add_option("--near-null-space", options.near_null_space, "Columns of low energy, for multigrid")
          ->type_name("FILE");
  command
      .add_option("--coordinates", options.coordinates, "A row for each node, for the rigid-body modes of elasticity")
      ->type_name("FILE")
      ->excludes(modes);
  command.add_option("--device", options.device, "auto, cpu, cuda[:N] or opencl[:N]")->type_name("NAME");
  add_count(command, "--threads", options.threads, "The most threads to use (default: one for each core)", 1);
  add_choice(command, "--precision", options.precision,
             {sparse::kPrecisionNames.begin(), sparse::kPrecisionNames.end()},
             "mixed is float64 with a float32 preconditioner");
  return command;
}

void add_solve(CLI::App& app) {
  const auto options = std::make_shared<SparseOptions>();
  CLI::App& command = add_sparse_command(app, "solve", "Solve a sparse linear system", *options);
  command.add_option("b", options->second, "The right-hand sides, as columns (default: ones)")->type_name("FILE");
  command.add_option("--output", options->output, "Where the solution goes (default: standard output)")
      ->type_name("FILE");
  add_choice(command, "--method", options->method, {sparse::kMethodNames.begin(), sparse::kMethodNames.end()},
             "The method");
  add_choice(command, "--preconditioner", options->preconditioner,
             {sparse::kPreconditionerNames.begin(), sparse::kPreconditionerNames.end()}, "The preconditioner");
  add_count(command, "--restart", options->restart, "The iterations in a cycle of GMRES", 1);
  command.add_option("--null-space", options->null_space, "Of a singular matrix, as columns")->type_name("FILE");
  command.add_flag("--transpose", options->transposed, "Solve with the transposed matrix");
  command.callback([options] { solve(*options); });
}

void add_eigs(CLI::App& app) {
  const auto options = std::make_shared<SparseOptions>();
  CLI::App& command = add_sparse_command(app, "eigs", "Find a few eigenvalues of a sparse symmetric matrix", *options);
  command.add_option("mass", options->second, "M in A x = lambda M x (default: the identity)")->type_name("FILE");
  command.add_option("--output", options->output, "Where the eigenvectors go")->type_name("FILE");
  add_count(command, "--count", options->count, "The number of eigenvalues", 1);
  command.add_option("--shift", options->shift, "Find those nearest to this number, and not the smallest")
      ->type_name("X");
  command.callback([options] { eigs(*options); });
}

void add_format(CLI::App& app, FormatOptions& options) {
  CLI::App& command = *app.add_subcommand("format", "Print programs in a standard layout");
  command.add_option("models", options.programs, "Stan programs")->required()->type_name("FILE");
  add_include_paths(command, options.style.include_paths);
  add_count(command, "--width", options.style.width, "Break lines that are longer than this", 20, 10'000);
  command.add_flag("--modernise,--modernize", options.style.modernise, "Rewrite the spellings that Stan has removed");
  CLI::Option* in_place = command.add_flag("--in-place", options.in_place, "Change the files instead of printing");
  command.add_flag("--check", options.check, "Only fail if a file would change")->excludes(in_place);
  command.callback([&options] { format(options); });
}

int dispatch(int argc, char** argv) {
  if (argc > 1 && argv[1] == capi::kMakeCommand) return capi::make({argv + 2, argv + argc});
  CLI::App app("Stanchion runs Stan programs on the CPU or a GPU.", "stanchion");
  app.set_version_flag("--version", "stanchion " + std::string(run::version()));
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(34);
  app.failure_message([](const CLI::App* /*app*/, const CLI::Error& error) {
    return "error: " + std::string(error.what()) + "\nRun with --help to see the commands and options.\n";
  });

  SampleOptions sample_options;
  add_sample(app, sample_options);
  for (const auto add : {add_optimize, add_laplace, add_pathfinder, add_variational, add_generate, add_diagnose,
                         add_report, add_test_gradient})
    add(app);

  SummaryOptions summary_options;
  CLI::App& summary_command = *app.add_subcommand("summary", "Summarise the chains in a folder");
  summary_command.add_option("folder", summary_options.folder, "The output of sample")->required()->type_name("DIR");
  summary_command.add_flag("--csv", summary_options.csv, "Print CSV at full precision");
  summary_command.callback([&] { summary(summary_options); });

  run::Inputs check_inputs;
  CLI::App& check_command = *app.add_subcommand("check", "Check a program, and its data if they are given");
  add_inputs(check_command, check_inputs);
  check_command.callback([&] { check(check_inputs); });

  FormatOptions format_options;
  add_format(app, format_options);

  LogProbOptions log_prob_options;
  add_log_prob(app, log_prob_options);

  bool json = false;
  CLI::App& devices_command = *app.add_subcommand("devices", "List the processors that Stanchion can use");
  devices_command.add_flag("--json", json, "Print JSON");
  devices_command.callback([&] { devices(json); });

  CLI::App& doctor_command = *app.add_subcommand("doctor", "Test each device, and say how to fix what does not work");
  doctor_command.add_flag("--json", json, "Print JSON");
  doctor_command.callback([&] { doctor(json); });

  ExplainOptions explain_options;
  add_explain(app, explain_options);
  add_solve(app);
  add_eigs(app);

  std::string cmdstan_directory;
  CLI::App& cmdstan_command =
      *app.add_subcommand("cmdstan", "Lay out a stand-in for CmdStan, for cmdstanpy, cmdstanr and brms");
  cmdstan_command.add_option("directory", cmdstan_directory, "New, empty, or laid out before")
      ->required()
      ->type_name("DIR");
  cmdstan_command.callback([&] { cmdstan::lay_out(cmdstan_directory); });

  std::string bridgestan_folder;
  CLI::App& bridgestan = *app.add_subcommand("bridgestan", "Lay out a directory for BridgeStan's clients and nutpie");
  bridgestan.add_option("folder", bridgestan_folder, "A new or empty folder")->required()->type_name("DIR");
  bridgestan.callback([&] { capi::lay_out(bridgestan_folder); });

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kWrongUsage;
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return kWrongUsage;
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout)) throw Error("cannot write to standard output");
  return 0;
}

}  // namespace
}  // namespace stanchion::cli

int stanchion::cli::run_command_line(int argc, char** argv) {
  if (argc > 1 && argv[1] == cmdstan::kToolCommand) return cmdstan::run_tool({argv + 2, argv + argc});
  try {
    return stanchion::cli::dispatch(argc, argv);
  } catch (const stanchion::ranks::Reported&) {
  } catch (const std::exception& error) {
    std::cerr << stanchion::message_of(error) << '\n';
  }
  return stanchion::cli::kFailed;
}
