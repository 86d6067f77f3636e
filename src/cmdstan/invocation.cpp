#include "cmdstan/invocation.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <ctime>
#include <utility>

#include "base/error.hpp"
#include "base/system.hpp"
#include "cmdstan/text.hpp"
#include "cmdstan/tools.hpp"
#include "device/devices.hpp"
#include "io/json_text.hpp"
#include "run/csv_header.hpp"
#include "run/load.hpp"
#include "run/precision.hpp"

namespace stanchion::cmdstan {
namespace {

// A client that starts one process for each chain does not say how many there are. This is every client's default.
constexpr int kUsualChains = 4;

int count_from(const char* name, const std::string& text, int least) {
  const double number = parse_number(text).value_or(0);
  if (number == 0 || number < least || number > 1e6 || number != static_cast<int>(number)) {
    throw Error(fmt::format("{} must be a positive whole number, and not '{}'", name, text));
  }
  return static_cast<int>(number);
}

void settle_threads(Argument& threads) {
  if (threads.integer() == 0) throw Error("num_threads must be positive, or -1 for one on each core");
  const int inherited = count_from("STAN_NUM_THREADS", environment("STAN_NUM_THREADS").value_or("1"), -1);
  if (!threads.given) {
    threads.value = threads.fallback = std::to_string(inherited);
  } else if (inherited != 1 && inherited != threads.integer()) {
    throw Error(fmt::format("STAN_NUM_THREADS is {}, but num_threads is {}. Set only one", inherited, threads.value));
  }
}

bool is_file(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

}  // namespace

std::string tagged(const std::string& name, std::string_view tag, std::string_view extension) {
  if (name == "/dev/null") return name;
  const std::string own = std::filesystem::path(name).extension().string();
  const bool keeps = !own.empty() && (extension.empty() || extension == ".csv");
  return fmt::format("{}{}{}", name.substr(0, name.size() - own.size()), tag, keeps ? own : extension);
}

Invocation::Invocation(const Bundle& bundle, Argument parsed)
    : bundle_(bundle),
      arguments_(std::move(parsed)),
      started_(fmt::format("{:%Y-%m-%d %H:%M:%S} UTC", fmt::gmtime(std::time(nullptr)))) {
  Argument& seed = arguments_["random"]["seed"];
  if (seed.real() < 0) seed.value = seed.fallback = std::to_string(run::random_seed());
  settle_threads(arguments_["num_threads"]);
  const Argument& opencl = arguments_["opencl"];
  if ((opencl["platform"].integer() < 0) != (opencl["device"].integer() < 0)) {
    throw Error("opencl needs both platform= and device=");
  }
  if (opencl["device"].integer() < 0) arguments_.children.pop_back();
}

int Invocation::chains() const {
  const std::string& name = method().value;
  if (name == "pathfinder") return method()["num_paths"].integer();
  return name == "sample" || name == "generate_quantities" ? method()["num_chains"].integer() : 1;
}

int Invocation::digits() const {
  const Argument& figures = output("sig_figs");
  return figures.integer() < 0 ? std::stoi(figures.fallback) : std::max(figures.integer(), 1);
}

std::string Invocation::setting(const char* name) const { return environment(name).value_or(bundle_.option(name)); }

model::DeviceRequest Invocation::placement() const {
  model::DeviceRequest request;
  const std::string named = setting("STANCHION_DEVICE");
  const std::vector<std::string> built = split(bundle_.option("opencl_ids"), '/');
  if (const Argument& last = arguments_.children.back(); last.name == "opencl") {
    request.device = device::device_for_opencl_ids(last["platform"].integer(), last["device"].integer());
  } else if (!built.empty() && named == "opencl:" + bundle_.option("opencl_ids")) {
    request.device = device::device_for_opencl_ids(std::stoi(built[0]), std::stoi(built[1]));
  } else if (!named.empty()) {
    request.device = named;
  }
  if (const std::string precision = setting("STANCHION_PRECISION"); precision == "mixed") {
    request.precision = device::Precision::kMixed;
  } else if (!precision.empty() && precision != "float64") {
    throw Error(fmt::format("STANCHION_PRECISION must be float64 or mixed, and not '{}'", precision));
  }
  if (const std::string processes = setting("STANCHION_PROCESSES"); !processes.empty()) {
    request.processes = count_from("STANCHION_PROCESSES", processes, 1);
  } else if (method().value == "sample" && chains() == 1 && arguments_["id"].given) {
    request.processes = kUsualChains;
  }
  return request;
}

double Invocation::configure(run::RunOptions& options) const {
  options.seed = seed();
  options.first_id = arguments_["id"].integer();
  options.threads = std::max(arguments_["num_threads"].integer(), 0);
  options.placement = placement();
  const Argument& init = arguments_["init"];
  const std::optional<double> radius = parse_number(init.value);
  if (!radius) options.initial_values = chain_inputs(init.value);
  return radius.value_or(std::stod(init.fallback));
}

std::vector<std::string> Invocation::chain_files(const std::string& names, std::string_view tag,
                                                 std::string_view extension) const {
  if (chains() == 1) return {tagged(names, tag, extension)};
  std::vector<std::string> files = split(names, ',');
  if (std::cmp_equal(files.size(), chains())) {
    for (std::string& file : files) file = tagged(file, tag, extension);
    return files;
  }
  const std::filesystem::path folder = std::filesystem::path(names).parent_path();
  if (files.size() > 1 && (folder.string().find(',') == std::string::npos || !is_file(folder))) {
    throw Error(fmt::format("'{}' names {} files for {} chains", names, files.size(), chains()));
  }
  files.clear();
  for (int64_t k = 0; k < chains(); ++k) {
    files.push_back(tagged(names, fmt::format("{}_{}", tag, arguments_["id"].integer() + k), extension));
  }
  return files;
}

std::vector<run::Values> Invocation::chain_inputs(const std::string& names) const {
  if (names.empty()) return {};
  const std::vector<std::string> files = chain_files(names, "", "");
  if (!std::ranges::all_of(files, is_file) && is_file(names)) return {{names}};
  std::vector<run::Values> inputs;
  inputs.reserve(files.size());
  for (const std::string& file : files) inputs.push_back({file});
  return inputs;
}

std::vector<std::string> Invocation::header(const std::string& device, device::Precision precision) const {
  std::vector<std::string> lines = {fmt::format("stan_version_major = {}", kMajorVersion),
                                    fmt::format("stan_version_minor = {}", kMinorVersion), "stan_version_patch = 0",
                                    "model = " + bundle_.option("name"), "start_datetime = " + started_};
  std::ranges::move(echo(), std::back_inserter(lines));
  lines.insert(lines.end(), {fmt::format("stanchion_version = {}", run::version()), "stanchion_device = " + device,
                             fmt::format("stanchion_precision = {}", run::name_of(precision)),
                             fmt::format("stanc_version = stanchion {}", run::version()),
                             "stancflags = " + bundle_.option("stancflags")});
  for (std::string& line : lines) {
    if (!trimmed(line).starts_with("algorithm = ")) line = run::as_header_text(line);
  }
  return lines;
}

std::string Invocation::as_json() const {
  return fmt::format(R"({{
  "stan_major_version" : "{}",
  "stan_minor_version" : "{}",
  "stan_patch_version" : "0",
  "model_name" : {},
  "start_datetime" : "{}",{},
  "mpi_enabled" : false,
  "stanc_version" : "stanchion {}",
  "stancflags" : {}
}}
)",
                     kMajorVersion, kMinorVersion, io::json_string(bundle_.option("name")), started_,
                     as_json_members(arguments_), run::version(), io::json_string(bundle_.option("stancflags")));
}

}  // namespace stanchion::cmdstan
