// Keeps other runs away from something on disk.
#pragma once

#include <filesystem>

namespace stanchion {

// A file that exists, locked, while the object does. One that a killed process left behind holds nobody up.
class FileLock {
 public:
  // Throws Error if the file cannot be created.
  explicit FileLock(std::filesystem::path path);
  ~FileLock();
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;

  // False if another has it, in this process or not.
  bool held() const { return descriptor_ >= 0; }

 private:
  std::filesystem::path path_;
  int descriptor_ = -1;
};

}  // namespace stanchion
