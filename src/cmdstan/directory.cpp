#include "cmdstan/directory.hpp"

#include <fmt/core.h>

#include <array>

#include "base/system.hpp"
#include "cmdstan/build.hpp"
#include "cmdstan/launcher.hpp"
#include "cmdstan/messages.hpp"
#include "cmdstan/tools.hpp"

namespace stanchion::cmdstan {
namespace {

namespace fs = std::filesystem;

struct Tool {
  std::string_view name;
  int (*run)(Words);
};
constexpr std::array<Tool, 3> kTools = {{{"stanc", stanc}, {"stansummary", stansummary}, {"diagnose", diagnose}}};

constexpr int kBadFlagStatus = 124;  // As stanc's.

// The clients' tutorials start with this example.
constexpr std::string_view kExample = R"(// The chance of heads, from tosses of one coin.
data {
  int<lower=0> N;
  array[N] int<lower=0, upper=1> y;
}
parameters {
  real<lower=0, upper=1> theta;
}
model {
  y ~ bernoulli(theta);
}
)";
constexpr std::string_view kExampleData = "{\"N\": 10, \"y\": [1, 0, 0, 0, 0, 1, 0, 0, 0, 0]}\n";

constexpr std::string_view kHelp = R"(This directory stands in for CmdStan, and runs models with Stanchion.

  make PATH/NAME    builds the executable PATH/NAME from PATH/NAME.stan
  make build        writes the tools in bin/ again
  make print-NAME   prints a variable
)";

constexpr std::string_view kNoRcpp =
    "Stanchion makes no C++, so it cannot serve what cmdstanr compiles with Rcpp: expose_functions(), "
    "init_model_methods(), log_prob(), unconstrain_draws() and moment matching. For a log density, its gradient and "
    "the transforms, use BridgeStan with `stanchion bridgestan`; call functions from generated quantities; or use "
    "CmdStan itself for this step.";

void write_tools(const fs::path& directory) {
  for (const Tool& tool : kTools) {
    write_launcher(directory / "bin" / tool.name, kToolCommand, {{{"tool", std::string(tool.name)}}});
  }
}

void print_variable(const std::string& name, const MakeRequest& request) {
  // cmdstanr asks for these just before it calls a C++ compiler, and shows the message if make fails.
  if (name == "CXXFLAGS" || name.starts_with("CPPFLAGS")) throw Error(kNoRcpp);
  fmt::print("{} = {}\n", name, request.text(name));
}

void make_goal(const std::string& goal, const MakeRequest& request) {
  const fs::path source = goal + ".stan";
  if (fs::exists(source)) {
    write_launcher(goal, kToolCommand, bundle_program(source, request));
  } else if (goal == "help") {
    fmt::print("{}", kHelp);
  } else if (goal.starts_with("print-")) {
    print_variable(goal.substr(goal.find('-') + 1), request);
  } else if (goal == "cmdstanr-print-stancflags") {  // cmdstanr brings a rule for this, which would need a shell.
    for (const std::string& flag : split_stanc_flags(request.text("STANCFLAGS"))) {
      fmt::print("cmdstanr-stancflag={}\n", flag);
    }
  } else if (goal == "build" || goal.starts_with("bin/")) {
    write_tools(".");
  } else if (!goal.starts_with("clean")) {  // There is nothing to clean.
    throw Error(fmt::format("cannot build '{}', as there is no '{}'", goal, source.string()));
  }
}

int dispatch(const std::string& launcher, Words words) {
  const Bundle bundle = read_bundle(launcher);
  const std::string name = bundle.option("tool");
  for (const Tool& tool : kTools) {
    if (tool.name == name) return tool.run(words);
  }
  return name == "make" ? make(words) : run_model(bundle, words);
}

int fail(std::string_view message, int status = 1) {
  std::fflush(stdout);
  std::fputs(fmt::format("{}\n", message).c_str(), stderr);
  return status;
}

}  // namespace

int make(Words words) {
  const MakeRequest request = read_make_request(words);
  for (const std::string& goal : request.goals) make_goal(goal, request);
  return 0;
}

void lay_out(const fs::path& directory) {
  const std::string preamble = fmt::format("CMDSTAN_VERSION := {}.{}.0\n", kMajorVersion, kMinorVersion);
  write_make_files(directory / "makefile", preamble, kToolCommand);
  write_tools(directory);
  write_file_atomically(directory / "examples/bernoulli/bernoulli.stan", kExample);
  write_file_atomically(directory / "examples/bernoulli/bernoulli.data.json", kExampleData);
  fmt::print("{}\n", fs::canonical(directory).string());
}

int run_tool(std::span<char* const> arguments) {
  try {
    if (arguments.empty()) throw Error("this command is for the tools that `stanchion cmdstan` writes");
    const int status = dispatch(arguments[0], std::vector<std::string>(arguments.begin() + 1, arguments.end()));
    if (std::fflush(stdout) != 0) throw Error("cannot write to standard output");
    return status;
  } catch (const Worded& error) {
    return fail(error.what());
  } catch (const BadStancFlag& error) {
    return fail(as_run_message(error.what()), kBadFlagStatus);
  } catch (const Error& error) {
    return fail(as_run_message(error.what()));
  } catch (const std::bad_alloc&) {
    return fail("Error: out of memory");
  } catch (const std::exception& error) {
    return fail(fmt::format("Error: {}", error.what()));
  }
}

}  // namespace stanchion::cmdstan
