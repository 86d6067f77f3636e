// The command line of stanc.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace stanchion::cmdstan {

class BadStancFlag : public Error {
 public:
  using Error::Error;
};

struct StancFlags {
  std::string file;
  std::string output;
  std::string name;
  std::string filename_in_messages;
  std::vector<std::filesystem::path> include_paths;
  std::vector<std::string> canonicalize;
  int line_length = 78;
  bool format = false;
  bool info = false;
  bool pedantic = false;
  bool allow_undefined = false;
  bool use_opencl = false;
  bool print_cpp = false;
  bool help = false;
  bool version = false;
};

// Flags that only concern stanc's C++ are accepted and ignored. Throws BadStancFlag.
StancFlags parse_stanc_flags(std::span<const std::string> arguments);

// The flags in make's STANCFLAGS. Clients escape paths only in part, so a flag ends only where the next begins.
std::vector<std::string> split_stanc_flags(std::string_view text);

}  // namespace stanchion::cmdstan
