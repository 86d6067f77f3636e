// Compiled code on disk, shared between processes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace stanchion::device {

class CodeCache {
 public:
  // In the user's cache directory.
  CodeCache();
  // An empty path turns the cache off.
  CodeCache(std::filesystem::path directory, uintmax_t capacity_bytes);

  // What `compile` returns, or returned before for this target and source in this build of Stanchion. The two must
  // hold everything that the result depends on. A cache that is damaged or cannot be written only costs time.
  std::string get(std::string_view target, std::string_view source, const std::function<std::string()>& compile) const;

 private:
  void trim() const;

  std::filesystem::path directory_;
  uintmax_t capacity_bytes_;
};

}  // namespace stanchion::device
