#include "base/file_lock.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "base/error.hpp"

namespace stanchion {

FileLock::FileLock(std::filesystem::path path) : path_(std::move(path)) {
  for (bool busy = false; !busy;) {
    descriptor_ = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (descriptor_ < 0) {
      throw Error(fmt::format("cannot write to '{}': {}", path_.parent_path().string(),
                              std::generic_category().message(errno)));
    }
    // A file system without locks is still usable.
    busy = flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    struct stat status = {};
    // The last holder may have removed the file since it was opened.
    if (!busy && (fstat(descriptor_, &status) != 0 || status.st_nlink > 0)) return;
    close(std::exchange(descriptor_, -1));
  }
}

FileLock::~FileLock() {
  if (!held()) return;
  unlink(path_.c_str());
  close(descriptor_);
}

}  // namespace stanchion
