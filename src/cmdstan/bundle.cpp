#include "cmdstan/bundle.hpp"

#include <fmt/core.h>

#include <charconv>

#include "base/error.hpp"
#include "base/system.hpp"

namespace stanchion::cmdstan {
namespace {

// A bundle is the count of its options, their names and values, the paths and texts of its files, its own size, and
// this mark. A text follows its size.
constexpr std::string_view kMark = "stanchion bundle 1\n";
constexpr size_t kDigits = 16;

std::string packed(size_t number) { return fmt::format("{:0{}}", number, kDigits); }
std::string packed(std::string_view text) { return packed(text.size()).append(text); }

struct Reader {
  const std::filesystem::path& path;
  std::string_view rest;

  void require(bool condition) const {
    if (condition) return;
    throw Error(fmt::format("'{}' is damaged, or from another version of Stanchion. Build it again", path.string()));
  }

  std::string_view take(size_t size) {
    require(size <= rest.size());
    const std::string_view taken = rest.substr(0, size);
    rest.remove_prefix(size);
    return taken;
  }

  size_t number() {
    const std::string_view digits = take(kDigits);
    size_t value = 0;
    require(std::from_chars(digits.begin(), digits.end(), value).ptr == digits.end());
    return value;
  }

  std::string text() { return std::string(take(number())); }
};

}  // namespace

std::string Bundle::option(std::string_view name) const {
  const auto found = options.find(name);
  return found == options.end() ? "" : found->second;
}

void write_bundled(const std::filesystem::path& path, std::string_view image, const Bundle& bundle) {
  std::string body = packed(bundle.options.size());
  for (const auto& [name, value] : bundle.options) body += packed(name) + packed(value);
  for (const SourceFile& file : bundle.files) body += packed(file.path) + packed(file.text);
  write_file_atomically(path, fmt::format("{}{}{}{}", image, body, packed(body.size()), kMark));
  using std::filesystem::perms;
  std::filesystem::permissions(path, perms::owner_exec | perms::group_exec | perms::others_exec,
                               std::filesystem::perm_options::add);
}

Bundle read_bundle(const std::filesystem::path& path) {
  const std::string contents = read_file(path);
  Reader reader{path, contents};
  reader.require(contents.ends_with(kMark) && contents.size() >= kDigits + kMark.size());
  const std::string_view front = reader.take(contents.size() - kDigits - kMark.size());
  const size_t size = reader.number();
  reader.require(size <= front.size());
  reader.rest = front.substr(front.size() - size);
  Bundle bundle;
  for (size_t left = reader.number(); left > 0; --left) {
    std::string name = reader.text();
    bundle.options.emplace(std::move(name), reader.text());
  }
  while (!reader.rest.empty()) bundle.files.push_back({reader.text(), reader.text()});
  return bundle;
}

}  // namespace stanchion::cmdstan
