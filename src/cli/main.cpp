#include <CLI/CLI.hpp>
#include <charconv>
#include <cmath>
#include <iostream>
#include <limits>

#include "base/error.hpp"
#include "cli/commands.hpp"

namespace stanchion::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;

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

void add_tuning(CLI::App& command, run::SampleOptions& options) {
  inference::AdaptationOptions& adaptation = options.chain.adaptation;
  add_choice(command, "--adaptation", adaptation.method, {run::kAdaptationNames.begin(), run::kAdaptationNames.end()},
             "How warm-up sets the metric and the step size");
  add_choice(command, "--metric", adaptation.shape, {run::kMetricNames.begin(), run::kMetricNames.end()},
             "The form of the metric");
  command.add_option("--metric-file", options.metric_files, "The first metric; may be repeated, once for each chain")
      ->type_name("FILE")
      ->allow_extra_args(false);
  command.add_flag("--save-metric", options.save_metric, "Write chain_1_metric.json, ... after warm-up");
  add_positive(
      command, "--step-size", [&adaptation](double value) { adaptation.step_size = value; },
      "The first step size, which --adaptation none keeps");
  add_positive(
      command, "--integration-time", [&options](double value) { options.chain.integration_time = value; },
      "Run static HMC with trajectories of this length");
}

void add_output(CLI::App& command, run::SampleOptions& options) {
  CLI::Option* output =
      command.add_option("--output", options.output, "The folder for chain_1.csv, ... (default: a new one)")
          ->type_name("DIR");
  CLI::Option* overwrite =
      command.add_flag("--overwrite", options.overwrite, "Replace the chains that the folder already has");
  command.add_flag("--resume", options.resume, "Go on from the folder's checkpoints")
      ->needs(output)
      ->excludes(overwrite);
  add_positive(
      command, "--checkpoint-every", [&options](double value) { options.checkpoint_seconds = value; },
      "Seconds between checkpoints")
      ->default_str("30");
  command.add_flag("--save-warmup", options.save_warmup, "Write the warm-up iterations too");
  command.add_option("--keep", options.keep, "Write only these variables")
      ->type_name("A,B")
      ->delimiter(',')
      ->allow_extra_args(false);
  add_choice(command, "--format", options.binary, {"csv", "npy"}, "Text or binary draws");
}

void add_sample(CLI::App& app, run::SampleOptions& options) {
  CLI::App& command = *app.add_subcommand("sample", "Draw from the posterior with NUTS");
  add_inputs(command, options.inputs);
  add_count(command, "--chains", options.chains, "Chains", 1, 10'000);
  add_count(command, "--warmup", options.chain.warmup, "Warm-up iterations in each chain", 0);
  add_count(command, "--draws", options.chain.draws, "Iterations after warm-up in each chain", 0);
  add_count(command, "--thin", options.thin, "Keep every Nth iteration", 1);
  CLI::Option* seed = add_count<uint64_t>(command, "--seed", options.seed, "Seed (default: a random one)", 0);
  const auto store_init = [&options](const std::string& text) {
    double radius = 0;
    if (!parse_whole_text(text, radius)) {
      options.init_files.push_back(text);
    } else if (std::isfinite(radius) && radius >= 0) {
      options.chain.init_radius = radius;
    } else {
      throw CLI::ValidationError("--init", "a radius must be finite and not negative");
    }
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
  add_tuning(command, options);
  add_processors(command, options.device, options.threads);
  add_output(command, options);
  command.callback([&options, seed] {
    options.seed_given = seed->count() > 0;
    if (!options.seed_given) options.seed = run::random_seed();
    sample(options);
  });
}

void add_log_prob(CLI::App& app, LogProbOptions& options) {
  CLI::App& command = *app.add_subcommand("log-prob", "Print the log density and its gradient at given points");
  add_inputs(command, options.inputs);
  command.add_option("--at", options.points, "A JSON list of unconstrained points")->required()->type_name("FILE");
  add_processors(command, options.device, options.threads);
  command.add_flag("--require-device", options.require_device, "Fail if a loop over rows would stay on the host");
  CLI::Option* time = command.add_flag("--time", options.time, "Also time the gradient");
  add_count(command, "--chains", options.chains, "Time a batch of this many points", 1, 10'000)->needs(time);
  add_count<uint64_t>(command, "--seed", options.seed, "Seed for random numbers in transformed data", 0);
  command.callback([&options] { log_prob(options); });
}

void add_explain(CLI::App& app, ExplainOptions& options) {
  CLI::App& command = *app.add_subcommand("explain", "Show where each line of a program runs, and why");
  add_inputs(command, options.inputs);
  add_device(command, options.device);
  add_count(command, "--chains", options.chains, "Chains", 1, 10'000);
  command.add_flag("--profile", options.profile, "Also time each step");
  command.callback([&options] { explain(options); });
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
  CLI::App app("Stanchion runs Stan programs on the CPU or a GPU.", "stanchion");
  app.set_version_flag("--version", "stanchion " + std::string(run::version()));
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(34);
  app.failure_message([](const CLI::App* /*app*/, const CLI::Error& error) {
    return "error: " + std::string(error.what()) + "\nRun with --help to see the commands and options.\n";
  });

  run::SampleOptions sample_options;
  add_sample(app, sample_options);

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

int main(int argc, char** argv) {
  try {
    return stanchion::cli::dispatch(argc, argv);
  } catch (const stanchion::Error& error) {
    std::cerr << error.what() << '\n';
  } catch (const stanchion::InternalError& error) {
    std::cerr << error.what() << '\n';
  } catch (const std::bad_alloc&) {
    std::cerr << "error: out of memory\n";
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
  }
  return stanchion::cli::kFailed;
}
