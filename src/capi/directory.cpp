#include "capi/directory.hpp"

#include <fmt/core.h>

#include "base/launch.hpp"
#include "base/system.hpp"
#include "capi/bridged_model.hpp"
#include "cmdstan/build.hpp"

namespace stanchion::capi {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSuffix = "_model.so";

constexpr std::string_view kHelp = R"(This directory stands in for BridgeStan, and runs models with Stanchion.

  make PATH/NAME_model.so    builds that library from PATH/NAME.stan
  make print-NAME            prints a variable
)";

// In an installation and in the build tree alike, the libraries stand beside the file that holds this code.
fs::path own_library(const char* name) {
  fs::path path = code_folder() / name;
  if (!fs::exists(path)) throw Error(fmt::format("BridgeStan models need '{}', which is missing", path.string()));
  return path;
}

std::string model_library_image() {
  const std::string engine = own_library("libstanchion.so").string() + '\0';
  std::string image = read_file(own_library("libstanchion_bridgestan.so"));
  if (engine.size() > kEnginePathRoom) throw Error("the path of libstanchion.so is too long");
  return image.replace(image.find(STANCHION_ENGINE_PATH_MARK), engine.size(), engine);
}

void build_model(const std::string& goal, const cmdstan::MakeRequest& request) {
  cmdstan::Bundle bundle = cmdstan::bundle_program(goal.substr(0, goal.size() - kSuffix.size()) + ".stan", request);
  bundle.options[kExactHessiansOption] = request.is_on(kExactHessiansOption) ? "true" : "false";
  cmdstan::write_bundled(goal, model_library_image(), bundle);
}

void make_goal(const std::string& goal, const cmdstan::MakeRequest& request) {
  if (goal.ends_with(kSuffix)) {
    build_model(goal, request);
  } else if (goal == "help") {
    fmt::print("{}", kHelp);
  } else if (goal.starts_with("print-")) {
    const std::string name = goal.substr(goal.find('-') + 1);
    fmt::print("{} = {}\n", name, request.text(name));
  } else if (goal != "clean") {  // There is nothing to clean.
    throw Error(fmt::format("cannot build '{}'. Name PATH/NAME{} to build PATH/NAME.stan", goal, kSuffix));
  }
}

}  // namespace

void lay_out(const fs::path& directory) {
  model_library_image();  // Reports an incomplete installation now, and not in a client.
  cmdstan::write_make_files(directory / "Makefile", "", kMakeCommand);
}

int make(std::span<char* const> arguments) {
  if (arguments.empty()) throw Error("this command is for the Makefile that `stanchion bridgestan` writes");
  const cmdstan::MakeRequest request =
      cmdstan::read_make_request(std::vector<std::string>(arguments.begin() + 1, arguments.end()));
  for (const std::string& goal : request.goals) make_goal(goal, request);
  return 0;
}

}  // namespace stanchion::capi
