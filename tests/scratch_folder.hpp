// A folder that lasts for one test.
#pragma once

#include <filesystem>
#include <random>
#include <string>

#include "base/system.hpp"

namespace stanchion {

struct ScratchFolder {
  ScratchFolder() { std::filesystem::create_directory(path); }
  ~ScratchFolder() { std::filesystem::remove_all(path); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  std::filesystem::path write(const std::string& name, std::string_view contents) const {
    write_file_atomically(path / name, contents);
    return path / name;
  }

  const std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("stanchion-test-" + std::to_string(std::random_device()()));
};

}  // namespace stanchion
