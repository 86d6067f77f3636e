#include "device/code_cache.hpp"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include <thread>

#include "../scratch_folder.hpp"
#include "base/private_file.hpp"

namespace stanchion::device {
namespace {

namespace fs = std::filesystem;

class Cache : public testing::Test {
 protected:
  std::string get(const std::string& target, const std::string& source) {
    return cache.get(target, source, [&] { return ++compiled, target + ":" + source; });
  }

  ScratchFolder folder;
  CodeCache cache{folder.path, 1000};
  int compiled = 0;
};

TEST_F(Cache, CompilesEachTargetAndSourceOnce) {
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(get("a", "bc"), "a:bc");
    EXPECT_EQ(get("ab", "c"), "ab:c");
    EXPECT_EQ(get("a", std::string("\0c", 2)), std::string("a:\0c", 4));
  }
  EXPECT_EQ(compiled, 3);
}

TEST_F(Cache, ReplacesADamagedEntry) {
  get("a", "b");
  const fs::path entry = fs::directory_iterator(folder.path)->path();
  const std::string good = read_file(entry);
  for (const std::string& damaged : {std::string(), good.substr(0, good.size() - 1), good + "x"}) {
    write_private_file(entry, damaged);
    EXPECT_EQ(get("a", "b"), "a:b");
    EXPECT_EQ(read_file(entry), good);
  }
}

TEST_F(Cache, IsTheUsersAlone) {
  const fs::path own = folder.path / "caches" / "own";
  cache = CodeCache(own, 1000);
  get("a", "b");
  EXPECT_EQ(fs::status(own).permissions() & fs::perms::all, fs::perms::owner_all);
  const fs::path entry = fs::directory_iterator(own)->path();
  EXPECT_EQ(fs::status(entry).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  fs::permissions(entry, fs::perms::group_write, fs::perm_options::add);
  get("a", "b");
  get("a", "b");
  EXPECT_EQ(compiled, 2);
}

TEST_F(Cache, ReadsOnlyPlainFilesOfItsSize) {
  get("a", "b");
  const fs::path entry = fs::directory_iterator(folder.path)->path();
  const fs::path moved = folder.path / "moved";
  fs::rename(entry, moved);
  const std::vector<std::function<void()>> oddities = {
      [&] { fs::create_symlink(moved, entry); }, [&] { mkfifo(entry.c_str(), S_IRWXU); },
      [&] { write_private_file(entry, ""), fs::resize_file(entry, uintmax_t{1} << 33); },
      [&] { fs::create_directory(entry); }};
  for (const auto& make : oddities) {
    make();
    EXPECT_EQ(get("a", "b"), "a:b");
    fs::remove(entry);
  }
  EXPECT_EQ(compiled, 5);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path), {}), 1);
}

TEST_F(Cache, TrimsWhatAKilledWriterLeft) {
  const fs::path left = folder.write(std::string(32, 'a') + ".code.x7Yz01", std::string(5000, 'x'));
  get("a", std::string(300, 'x'));
  EXPECT_FALSE(fs::exists(left));
}

TEST_F(Cache, WorksWithoutAFolder) {
  for (const fs::path& path : {fs::path(), folder.write("file", "") / "below"}) {
    cache = CodeCache(path, 1000);
    EXPECT_EQ(get("a", "b"), "a:b");
  }
}

TEST_F(Cache, TrimsOnlyItsOwnFiles) {
  const fs::path other = folder.write("notes.code", std::string(5000, 'x'));
  for (int k = 0; k < 10; ++k) get(std::to_string(k), std::string(300, 'x'));
  EXPECT_TRUE(fs::exists(other));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path), {}), 3);
}

TEST_F(Cache, IsSafeToShare) {
  std::vector<std::jthread> threads;
  for (int t = 0; t < 4; ++t) {
    threads.emplace_back([&] {
      for (int k = 0; k < 40; ++k) {
        const std::string source(200 + k % 7, 'x');
        EXPECT_EQ(CodeCache(folder.path, 1000).get("t", source, [&] { return source; }), source);
      }
    });
  }
}

}  // namespace
}  // namespace stanchion::device
