#include <fmt/core.h>

#include <filesystem>

#include "base/error.hpp"
#include "base/system.hpp"
#include "cli/commands.hpp"

namespace stanchion::cli {
namespace {

void replace_contents(const std::filesystem::path& path, std::string_view text) {
  const std::filesystem::path file = std::filesystem::canonical(path);  // A link stays a link.
  const std::filesystem::perms permissions = std::filesystem::status(file).permissions();
  write_file_atomically(file, text);
  std::filesystem::permissions(file, permissions);
}

}  // namespace

void format(const FormatOptions& options) {
  std::string unformatted;
  for (const std::string& path : options.programs) {
    const std::string before = read_file(path);
    const std::string after = stan::format_program({path, before}, options.style);
    if (options.check) {
      if (after != before) unformatted += "\n  " + path;
    } else if (!options.in_place) {
      fmt::print("{}", after);
    } else if (after != before) {
      replace_contents(path, after);
    }
  }
  if (!unformatted.empty()) throw Error("formatting would change:" + unformatted);
}

}  // namespace stanchion::cli
