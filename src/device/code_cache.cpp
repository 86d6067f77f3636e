#include "device/code_cache.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "base/error.hpp"
#include "base/system.hpp"
#include "emitter_identity.hpp"

namespace stanchion::device {
namespace {

namespace fs = std::filesystem;

constexpr uintmax_t kDefaultCapacity = uintmax_t{128} << 20;
constexpr std::string_view kExtension = ".code";
constexpr size_t kDigestLength = 32;

std::string digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

// Covers the key too, so that an entry under another's name is refused.
std::string checksum(const std::string& key, std::string_view code) { return digest(key + digest(code)); }

std::optional<std::string> read_entry(const fs::path& path, const std::string& key) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) return std::nullopt;
  try {
    const std::string entry = read_file(path);
    if (entry.size() < kDigestLength) return std::nullopt;
    std::string code = entry.substr(kDigestLength);
    if (!entry.starts_with(checksum(key, code))) return std::nullopt;
    fs::last_write_time(path, fs::file_time_type::clock::now(), error);  // Trimming spares what is in use.
    return code;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

CodeCache::CodeCache() : CodeCache(cache_directory(), kDefaultCapacity) {}

CodeCache::CodeCache(fs::path directory, uintmax_t capacity_bytes)
    : directory_(std::move(directory)), capacity_bytes_(capacity_bytes) {}

std::string CodeCache::get(std::string_view target, std::string_view source,
                           const std::function<std::string()>& compile) const {
  if (directory_.empty()) return compile();
  const std::string key = digest(kEmitterIdentity + digest(target) + digest(source));
  const fs::path path = directory_ / (key + std::string(kExtension));
  if (auto code = read_entry(path, key)) return std::move(*code);

  const std::string code = compile();
  try {
    write_file_atomically(path, checksum(key, code) + code);
    // Listing the folder is slow, so it is done about once for every sixteenth of the capacity written.
    if (std::stoull(key.substr(0, 12), nullptr, 16) % capacity_bytes_ < 16 * code.size()) trim();
  } catch (const Error&) {
  } catch (const fs::filesystem_error&) {
  }
  return code;
}

void CodeCache::trim() const {
  struct Entry {
    fs::file_time_type used;
    uintmax_t bytes;
    fs::path path;
  };
  std::vector<Entry> entries;
  for (const fs::directory_entry& file : fs::directory_iterator(directory_)) {
    // The folder is the user's choice, and may hold other files.
    if (file.path().extension() != kExtension || file.path().stem().native().size() != kDigestLength) continue;
    std::error_code vanished;
    const uintmax_t bytes = file.file_size(vanished);
    if (!vanished) entries.push_back({file.last_write_time(vanished), bytes, file.path()});
  }
  std::ranges::sort(entries, std::greater{}, &Entry::used);
  uintmax_t total = 0;
  for (const Entry& entry : entries) {
    total += entry.bytes;
    if (total > capacity_bytes_) fs::remove(entry.path);
  }
}

}  // namespace stanchion::device
