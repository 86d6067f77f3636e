// Clients build a model by calling make in a directory. Its makefile hands every goal to Stanchion, with no shell.
#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace stanchion::cmdstan {

struct MakeRequest {
  std::vector<std::string> goals;  // "help" if none was named.
  // At least those that matter to a build, and that of a goal print-NAME.
  std::map<std::string, std::string, std::less<>> variables;

  std::string text(std::string_view name) const;  // Empty if unset.
  bool is_on(std::string_view name) const;        // Set, and not to 0 or false.
};

// Writes the makefile, which starts with `preamble`, and beside it make/bin/make: a launcher of `command` whose bundle
// has the option tool = make. Throws Error if the folder holds anything other than an earlier such layout.
void write_make_files(const std::filesystem::path& makefile, std::string_view preamble, std::string_view command);

// Takes the arguments of make/bin/make. GNU make runs it for each goal, and it can also be run in place of make.
MakeRequest read_make_request(std::span<const std::string> arguments);

}  // namespace stanchion::cmdstan
