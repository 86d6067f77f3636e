// The comments with which CmdStan starts a CSV file.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "run/load.hpp"

namespace stanchion::run {

struct CsvHeader {
  const Inputs& inputs;
  std::vector<std::string> method;  // From "method = ..." on.
  int id = 1;
  std::string init;
  uint64_t seed = 0;
  std::filesystem::path path;
  std::string device;

  std::vector<std::string> lines() const;
};

// A path, made safe to stand in a header.
std::string as_header_text(std::string path);

}  // namespace stanchion::run
