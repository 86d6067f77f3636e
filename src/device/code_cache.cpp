#include "device/code_cache.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "base/private_file.hpp"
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

// The checksum finds damage, but anyone can compute it, so an entry must also be the user's own.
std::optional<std::string> read_entry(const fs::path& path, const std::string& key, size_t most_bytes) {
  const std::optional<std::string> entry = read_private_file(path, most_bytes);
  if (!entry || entry->size() < kDigestLength) return std::nullopt;
  std::string code = entry->substr(kDigestLength);
  if (!entry->starts_with(checksum(key, code))) return std::nullopt;
  std::error_code ignored;
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);  // Trimming spares what is in use.
  return code;
}

// Also the temporary file of a writer that was killed. The folder is the user's choice, and may hold other files.
bool is_entry(std::string_view name) {
  return name.find_first_not_of("0123456789abcdef") == kDigestLength &&
         name.substr(kDigestLength).starts_with(kExtension);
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
  if (auto code = read_entry(path, key, capacity_bytes_)) return std::move(*code);

  std::string code = compile();
  make_private_folder(directory_);
  if (!write_private_file(path, checksum(key, code) + code)) return code;
  try {
    // Listing the folder is slow, so it is done about once for every sixteenth of the capacity written.
    if (std::stoull(key.substr(0, 12), nullptr, 16) % capacity_bytes_ < 16 * code.size()) trim();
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
    if (!is_entry(file.path().filename().native())) continue;
    std::error_code vanished;
    const uintmax_t bytes = file.file_size(vanished);
    if (!vanished) entries.push_back({file.last_write_time(vanished), bytes, file.path()});
  }
  std::ranges::sort(entries, std::greater{}, &Entry::used);
  uintmax_t total = 0;
  for (const Entry& entry : entries) {
    total += entry.bytes;
    std::error_code anothers;
    if (total > capacity_bytes_) fs::remove(entry.path, anothers);
  }
}

}  // namespace stanchion::device
