#include "base/private_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <utility>

namespace stanchion {

void make_private_folder(const std::filesystem::path& path) {
  std::error_code ignored;
  std::filesystem::create_directories((path / "").parent_path().parent_path(), ignored);
  mkdir(path.c_str(), S_IRWXU);
}

bool write_private_file(const std::filesystem::path& path, std::string_view contents) {
  std::string temporary = path.string() + ".XXXXXX";
  const int file = mkostemp(temporary.data(), O_CLOEXEC);
  if (file < 0) return false;
  const bool whole = std::cmp_equal(write(file, contents.data(), contents.size()), contents.size());
  if (close(file) == 0 && whole && std::rename(temporary.c_str(), path.c_str()) == 0) return true;
  unlink(temporary.c_str());
  return false;
}

std::optional<std::string> read_private_file(const std::filesystem::path& path, size_t most_bytes) {
  // Without waiting, as a pipe would have it.
  const int file = open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (file < 0) return std::nullopt;
  std::optional<std::string> contents;
  struct stat facts = {};
  if (fstat(file, &facts) == 0 && S_ISREG(facts.st_mode) && facts.st_uid == geteuid() &&
      (facts.st_mode & (S_IRWXG | S_IRWXO)) == 0 && std::cmp_less_equal(facts.st_size, most_bytes)) {
    contents.emplace(facts.st_size, '\0');
    if (read(file, contents->data(), contents->size()) != facts.st_size) contents.reset();
  }
  close(file);
  return contents;
}

}  // namespace stanchion
