#include "cmdstan/make.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/system.hpp"
#include "cmdstan/launcher.hpp"
#include "cmdstan/text.hpp"

namespace stanchion::cmdstan {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kMake = "make/bin/make";
constexpr std::array kVariables = {
    "STANCFLAGS",           "USER_HEADER",          "STAN_THREADS",         "STAN_MPI",         "STAN_OPENCL",
    "STAN_NO_RANGE_CHECKS", "OPENCL_PLATFORM_ID",   "OPENCL_DEVICE_ID",     "STANCHION_DEVICE", "STANCHION_PRECISION",
    "STANCHION_METRIC",     "STANCHION_ADAPTATION", "BRIDGESTAN_AD_HESSIAN"};

constexpr std::string_view kRules = R"(
# Written by Stanchion. Your own settings go in make/local.
-include make/local

MAKEFLAGS += --no-builtin-rules
MAKEOVERRIDES :=
.DEFAULT_GOAL := help

# Values travel in the environment. Those from the command line may hold paths, so they are not expanded.
passed := {variables}
literal = $(if $(findstring command,$(origin $1)),$(value $1),$($1))
unexport $(passed)
$(foreach name,$(passed),$(eval export STANCHION_MAKE_$(name) := $$(call literal,$(name))))
export STANCHION_MAKE_PRINTED = $(if $(filter print-%,$@),$(call literal,$(@:print-%=%)))

# Make takes a goal that ends in (x) for a member of an archive, and one with = in it for an assignment.
assigned := $(firstword $(filter /%,$(.VARIABLES)))
export STANCHION_MAKE_GOAL = $(if $(assigned),$(assigned)=$(value $(assigned)),$@$(if $%,($%)))

# Make also offers this rule every makefile that it has read, so it acts only on goals.
SHELL := {make}
.SHELLFLAGS := --recipe
.PHONY: always
always {makefile} make/local: ;
%: always
	@$(if $(findstring $@,$(or $(MAKECMDGOALS),help)),build)
)";

std::string passed(std::string_view name) {
  return environment(fmt::format("STANCHION_MAKE_{}", name).c_str()).value_or("");
}

MakeRequest request_from_make() {
  MakeRequest request{{passed("GOAL")}};
  for (const char* name : kVariables) request.variables[name] = passed(name);
  const std::string& goal = request.goals[0];
  if (goal.starts_with("print-")) request.variables[goal.substr(goal.find('-') + 1)] = passed("PRINTED");
  return request;
}

// False if the text is no assignment.
bool assign(std::string_view text, decltype(MakeRequest::variables)& variables) {
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos || equals == 0) return false;
  const char kind = text[equals - 1];
  const bool has_kind = kind == '+' || kind == ':' || kind == '?';
  const std::string_view name = trimmed(text.substr(0, has_kind ? equals - 1 : equals));
  if (name.find_first_of("/ ") != std::string_view::npos) return false;
  std::string& value = variables[std::string(name)];
  if (kind == '?' && !value.empty()) return true;
  value = (kind == '+' && !value.empty() ? value + ' ' : "").append(trimmed(text.substr(equals + 1)));
  return true;
}

// As in make, the command line wins over make/local, and that over the environment.
void add_local_settings(MakeRequest& request) {
  decltype(MakeRequest::variables) local;
  for (const char* name : kVariables) local[name] = environment(name).value_or("");
  for (const std::string& line : split(fs::exists("make/local") ? read_file("make/local") : "", '\n')) {
    const std::string_view statement = trimmed(std::string_view(line).substr(0, line.find('#')));
    if (statement.empty() || assign(statement, local)) continue;
    throw Error(fmt::format("make/local has the line '{}', which is no assignment, so it needs GNU make", statement));
  }
  request.variables.merge(local);
}

}  // namespace

std::string MakeRequest::text(std::string_view name) const {
  const auto found = variables.find(name);
  return found == variables.end() ? "" : std::string(trimmed(found->second));
}

bool MakeRequest::is_on(std::string_view name) const {
  constexpr std::array kOff = {"", "0", "false", "False", "FALSE"};
  return std::ranges::find(kOff, text(name)) == kOff.end();
}

void write_make_files(const fs::path& makefile, std::string_view preamble, std::string_view command) {
  const fs::path folder = makefile.parent_path();
  if (fs::exists(folder) && !fs::is_empty(folder) && !(fs::exists(folder / kMake) && fs::exists(makefile))) {
    throw Error(fmt::format("'{}' holds other files. Name a new or empty directory", folder.string()));
  }
  write_launcher(folder / kMake, command, {{{"tool", "make"}}});
  const std::string rules =
      fmt::format(kRules, fmt::arg("make", kMake), fmt::arg("variables", fmt::join(kVariables, " ")),
                  fmt::arg("makefile", makefile.filename().string()));
  write_file_atomically(makefile, std::string(preamble) + rules);
}

MakeRequest read_make_request(std::span<const std::string> arguments) {
  if (!arguments.empty() && arguments[0] == "--recipe") return request_from_make();
  MakeRequest request;
  for (size_t k = 0; k < arguments.size(); ++k) {
    const std::string& argument = arguments[k];
    if (argument == "-C" && k + 1 < arguments.size()) {
      fs::current_path(arguments[++k]);
    } else if (argument == "-f") {
      ++k;  // The goals are known without it.
    } else if (!argument.starts_with('-') && !assign(argument, request.variables)) {
      request.goals.push_back(argument);
    }
  }
  if (request.goals.empty()) request.goals.emplace_back("help");
  add_local_settings(request);
  return request;
}

}  // namespace stanchion::cmdstan
