// Calls to the operating system. Failures throw Error, with the path and the system's reason.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace stanchion {

// A library loaded at run time. It is never unloaded, as drivers leave threads and exit handlers behind.
class SharedLibrary {
 public:
  // Does not throw: if the library is missing, loaded() is false and error() has the loader's text.
  explicit SharedLibrary(const std::string& name);

  bool loaded() const { return handle_ != nullptr; }
  const std::string& error() const { return error_; }

  void* find(const char* symbol) const;     // Null if absent.
  void* require(const char* symbol) const;  // Throws Error if absent.

 private:
  std::string name_;
  std::string error_;
  void* handle_ = nullptr;
};

// A file that is read or written in order.
class File {
 public:
  enum class Mode { kRead, kReplace, kCreate, kUpdate };  // kCreate fails if the file exists, kUpdate unless it does.
  File(std::filesystem::path path, Mode mode);

  // Fills `buffer` unless the file ends first, and returns the number of bytes read.
  size_t read(char* buffer, size_t size);
  // Hands the bytes to the system at once, so a full disk is noticed here.
  void write(std::string_view bytes);
  // Keeps the first `size` bytes, which must be there, and goes on after them.
  void truncate(int64_t size);
  void overwrite_start(std::string_view bytes);
  int64_t position() const;
  // Waits until the disk has what was written.
  void sync();
  // Takes an advisory lock for as long as the file is open, unless another process holds it.
  bool locked_elsewhere();
  // Reports what the destructor would have to ignore.
  void close();

  const std::filesystem::path& path() const { return path_; }

 private:
  [[noreturn]] void fail(std::string_view action) const;

  std::filesystem::path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream_;
};

std::string read_file(const std::filesystem::path& path);

// Readers, in this process or another, see the old contents or the new, never a part. Creates missing folders.
void write_file_atomically(const std::filesystem::path& path, std::string_view contents);

// Empty for a variable that is unset or set to nothing.
std::optional<std::string> environment(const char* name);

// For a library that is about to be loaded. Leaves a variable that is set alone. Call it before starting threads.
void set_default_environment(const char* name, const char* value);

// $STANCHION_CACHE_DIR, else $XDG_CACHE_HOME/stanchion, else ~/.cache/stanchion; an empty path if there is no home.
// The folder may not exist yet.
std::filesystem::path cache_directory();

// The processors that this process may run on.
int core_count();

// A hint for a block that is about to be filled. If it is large, page faults would cost more than the filling.
void prefer_huge_pages(void* block, size_t size);

// The columns of the terminal on stderr, or 0 if it is not a terminal that can redraw lines.
int terminal_width();

// While one of these lives, a first Ctrl-C or SIGTERM only sets requested(); a second ends the process as usual.
class InterruptGuard {
 public:
  InterruptGuard();
  ~InterruptGuard();
  InterruptGuard(const InterruptGuard&) = delete;
  InterruptGuard& operator=(const InterruptGuard&) = delete;

  static bool requested();
};

}  // namespace stanchion
