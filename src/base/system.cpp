#include "base/system.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <random>
#include <system_error>
#include <thread>
#include <utility>

#include "base/error.hpp"
#include "base/launch.hpp"

namespace stanchion {
namespace {

// A signal handler can reach nothing but a global.
std::atomic<bool> interrupted = false;
std::atomic<int> guards = 0;

void handle_stop_signals(void (*handler)(int)) {
  struct sigaction action = {};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

}  // namespace

SharedLibrary::SharedLibrary(const std::string& name)
    : name_(name), handle_(dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (!handle_) error_ = dlerror();
}

void* SharedLibrary::find(const char* symbol) const { return handle_ ? dlsym(handle_, symbol) : nullptr; }

void* SharedLibrary::require(const char* symbol) const {
  if (!handle_) throw Error(error_);
  if (void* address = find(symbol)) return address;
  throw Error(fmt::format("{} has no symbol {}", name_, symbol));
}

File::File(std::filesystem::path path, Mode mode) : path_(std::move(path)), stream_(nullptr, std::fclose) {
  constexpr std::array kModes = {"rb", "wb", "wbx", "r+b"};
  stream_.reset(std::fopen(path_.c_str(), kModes[static_cast<size_t>(mode)]));
  if (!stream_) fail(mode == Mode::kRead ? "read" : "write");
}

size_t File::read(char* buffer, size_t size) {
  const size_t count = std::fread(buffer, 1, size, stream_.get());
  if (std::ferror(stream_.get())) fail("read");
  return count;
}

void File::write(std::string_view bytes) {
  if (bytes.empty()) return;
  if (std::fwrite(bytes.data(), bytes.size(), 1, stream_.get()) != 1 || std::fflush(stream_.get()) != 0) fail("write");
}

void File::truncate(int64_t size) {
  if (fseeko(stream_.get(), 0, SEEK_END) != 0) fail("write");
  if (position() < size)
    throw Error(fmt::format("'{}' is shorter than the {} bytes that were written to it", path_.string(), size));
  if (ftruncate(fileno(stream_.get()), size) != 0 || fseeko(stream_.get(), size, SEEK_SET) != 0) fail("write");
}

void File::overwrite_start(std::string_view bytes) {
  if (std::cmp_not_equal(pwrite(fileno(stream_.get()), bytes.data(), bytes.size(), 0), bytes.size())) fail("write");
}

int64_t File::position() const { return ftello(stream_.get()); }

void File::sync() {
  if (fdatasync(fileno(stream_.get())) != 0) fail("write");
}

bool File::locked_elsewhere() { return flock(fileno(stream_.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; }

void File::close() {
  if (stream_ && std::fclose(stream_.release()) != 0) fail("write");
}

void File::fail(std::string_view action) const {
  const std::string reason = std::generic_category().message(errno);
  throw Error(fmt::format("cannot {} '{}': {}", action, path_.string(), reason));
}

std::string read_file(const std::filesystem::path& path) {
  File file(path, File::Mode::kRead);
  std::string text;
  size_t size = 0;
  while (size == text.size()) {
    text.resize(2 * size + 16384);
    size += file.read(text.data() + size, text.size() - size);
  }
  text.resize(size);
  return text;
}

void write_file_atomically(const std::filesystem::path& path, std::string_view contents) {
  std::error_code error;
  std::filesystem::create_directories(path.parent_path(), error);  // If this fails, so does opening the file.
  const std::filesystem::path temporary =
      fmt::format("{}.{}-{:x}.tmp", path.string(), getpid(), std::random_device()());
  File file(temporary, File::Mode::kCreate);
  try {
    file.write(contents);
    file.close();
    std::filesystem::rename(temporary, path, error);
    if (error) throw Error(fmt::format("cannot write '{}': {}", path.string(), error.message()));
  } catch (const Error&) {
    std::filesystem::remove(temporary, error);
    throw;
  }
}

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (!value || !*value) return std::nullopt;
  return value;
}

void set_default_environment(const char* name, const char* value) { setenv(name, value, 0); }

std::filesystem::path cache_directory() {
  if (const auto own = environment("STANCHION_CACHE_DIR")) return *own;
  if (const auto caches = environment("XDG_CACHE_HOME")) return std::filesystem::path(*caches) / "stanchion";
  if (const auto home = environment("HOME")) return std::filesystem::path(*home) / ".cache" / "stanchion";
  return {};
}

int core_count() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return static_cast<int>(std::thread::hardware_concurrency());  // More processors than the set has room for.
}

void prefer_huge_pages(void* block, size_t size) {
  constexpr size_t kWorthwhile = size_t{16} << 20;
  if (size < kWorthwhile) return;
  const size_t before = reinterpret_cast<uintptr_t>(block) % getpagesize();
  madvise(static_cast<char*>(block) - before, before + size, MADV_HUGEPAGE);
}

int terminal_width() {
  winsize size = {};
  if (environment("TERM") == "dumb" || ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0) return 0;
  return size.ws_col;
}

InterruptGuard::InterruptGuard() {
  if (guards++ > 0) return;
  interrupted = false;
  handle_stop_signals([](int) { interrupted = true; });
}

InterruptGuard::~InterruptGuard() {
  if (--guards == 0) handle_stop_signals(SIG_DFL);
}

bool InterruptGuard::requested() { return interrupted; }

void request_interrupt() { interrupted = true; }

}  // namespace stanchion
