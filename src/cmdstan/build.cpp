#include "cmdstan/build.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "base/system.hpp"
#include "cmdstan/messages.hpp"
#include "stan/frontend.hpp"
#include "stan/parse/parser.hpp"
#include "stan/pedantic.hpp"

namespace stanchion::cmdstan {
namespace {

constexpr std::string_view kNoExternalCode =
    "Stanchion cannot call external C++ (user_header). Write the function in Stan, in the functions block, or build "
    "this model with CmdStan itself.";

bool parses(SourceFile file, const std::vector<std::filesystem::path>& include_paths) {
  stan::Program program;
  program.files.push_back(std::make_unique<SourceFile>(std::move(file)));
  stan::Notes notes(program);
  try {
    std::vector<stan::Token> tokens = stan::preprocess(program, include_paths, notes);
    stan::parse_program(tokens, program, notes);
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::string model_name(const StancFlags& flags) {
  if (!flags.name.empty()) return flags.name;
  std::string name = std::filesystem::path(flags.file).stem().string() + "_model";
  std::ranges::replace_if(name, std::not_fn(stan::is_word_character), '_');
  return name;
}

std::string opencl_ids(const MakeRequest& request) {
  const auto id = [&](std::string_view name) {
    const std::string text = request.text(name);
    if (text.size() < 6 && text.find_first_not_of("0123456789") == std::string::npos) return text.empty() ? "0" : text;
    throw Error(fmt::format("{} must be a small whole number, and not '{}'", name, text));
  };
  return fmt::format("{}/{}", id("OPENCL_PLATFORM_ID"), id("OPENCL_DEVICE_ID"));
}

}  // namespace

stan::Program check_source(const StancFlags& flags) {
  SourceFile file = stan::read_source(flags.file);
  std::vector<std::filesystem::path> include_paths = flags.include_paths;
  if (!flags.filename_in_messages.empty()) {
    include_paths.push_back(std::filesystem::path(flags.file).parent_path());
    file.path = flags.filename_in_messages;
  }
  try {
    stan::Program program = stan::load_program(
        file, include_paths, flags.allow_undefined ? stan::Bodies::kOptional : stan::Bodies::kRequired);
    if (flags.pedantic) stan::add_pedantic_warnings(program);
    for (const std::string& note : program.notes) fmt::print(stderr, "{}\n", as_stanc_message(note, "Warning"));
    return program;
  } catch (const Error& error) {
    std::string text = as_stanc_message(error.what(), parses(file, include_paths) ? "Semantic error" : "Syntax error");
    if (text.find("is declared but never defined") != std::string::npos) text.append("\n").append(kNoExternalCode);
    throw Worded(text);
  }
}

Bundle bundle_program(const std::filesystem::path& source, const MakeRequest& request) {
  if (!request.text("USER_HEADER").empty()) throw Error(kNoExternalCode);
  StancFlags flags = parse_stanc_flags(split_stanc_flags(request.text("STANCFLAGS")));
  flags.file = source.string();
  flags.allow_undefined = false;  // Nothing could define the functions later.
  Bundle bundle{{{"name", model_name(flags)}, {"stancflags", request.text("STANCFLAGS")}}};
  for (const char* name : {"STAN_THREADS", "STAN_MPI", "STAN_OPENCL", "STAN_NO_RANGE_CHECKS"}) {
    bundle.options[name] = request.is_on(name) ? "true" : "false";
  }
  if (request.is_on("STAN_OPENCL")) {
    bundle.options["opencl_ids"] = opencl_ids(request);
    bundle.options["STANCHION_DEVICE"] = "opencl:" + opencl_ids(request);
  }
  for (const auto& [name, value] : request.variables) {
    if (name.starts_with("STANCHION_") && !value.empty()) bundle.options[name] = request.text(name);
  }
  const stan::Program program = check_source(flags);
  for (const auto& file : program.files) bundle.files.push_back(*file);
  return bundle;
}

}  // namespace stanchion::cmdstan
