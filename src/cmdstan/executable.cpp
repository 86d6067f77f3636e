// A built model, from its command line to its files.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/system.hpp"
#include "cmdstan/methods.hpp"
#include "cmdstan/profile.hpp"
#include "cmdstan/text.hpp"
#include "cmdstan/tools.hpp"
#include "ranks/launcher.hpp"
#include "stan/frontend.hpp"

namespace stanchion::cmdstan {
namespace {

// Clients decide from these how to start chains, so they are what the build asked for.
void print_build_options(const Bundle& bundle) {
  fmt::print("stan_version_major = {}\nstan_version_minor = {}\nstan_version_patch = 0\n", kMajorVersion,
             kMinorVersion);
  for (const char* name : {"STAN_THREADS", "STAN_MPI", "STAN_OPENCL", "STAN_NO_RANGE_CHECKS"}) {
    fmt::print("{}={}\n", name, bundle.option(name));
  }
}

void write_configuration(const Invocation& invocation) {
  const std::string& names = invocation.output("file").value;
  const std::vector<std::string> listed = split(names, ',');
  const std::string first = std::cmp_equal(listed.size(), invocation.chains()) ? listed.front() : names;
  File(tagged(first, "_config", ".json"), File::Mode::kReplace).write(invocation.as_json());
}

}  // namespace

int run_model(const Bundle& bundle, Words words) {
  if (!words.empty() && words[0] == "info") {
    print_build_options(bundle);
    return 0;
  }
  // CmdStan's other ranks only serve the first. Here they would all write its files.
  if (bundle.option("STAN_MPI") == "true" && !ranks::find_launch(words).is_first) return 0;
  Argument arguments = argument_tree();
  if (!parse_arguments(words, arguments)) return 0;
  const Invocation invocation(bundle, std::move(arguments));
  say(fmt::format("{}\n", fmt::join(invocation.echo(), "\n")));

  Console console(invocation);
  const std::string& data = invocation["data"]["file"].value;
  const ProfiledModel model({bundle.files.at(0).path, data}, stan::load_program(bundle.files),
                            data.empty() ? io::Data() : io::read_data(data), {.seed = invocation.seed(), .print = say});
  if (invocation.output("save_cmdstan_config").is_true()) write_configuration(invocation);
  Files files(invocation);
  const int status = run_method(invocation, model, files, console);
  console.write_traces();
  model.write_profile(invocation.output("profile_file").value, files.draws());
  return status;
}

}  // namespace stanchion::cmdstan
