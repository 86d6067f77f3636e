#include "base/system.hpp"

#include <gtest/gtest.h>

#include <vector>

#include "../scratch_folder.hpp"
#include "base/error.hpp"
#include "base/parallel.hpp"

namespace stanchion {
namespace {

TEST(Files, AnAtomicWriteReplacesAndLeavesNothingElse) {
  const ScratchFolder folder;
  const auto path = folder.path / "new" / "file";
  const std::string large(100'000, 'x');
  write_file_atomically(path, "old");
  write_file_atomically(path, large);
  EXPECT_EQ(read_file(path), large);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(path.parent_path()), {}), 1);
}

TEST(Files, FailuresThrow) {
  const ScratchFolder folder;
  EXPECT_THROW(read_file(folder.path / "absent"), Error);
  EXPECT_THROW(read_file(folder.path), Error);
  EXPECT_THROW(File(folder.write("present", "text"), File::Mode::kCreate), Error);
}

TEST(SharedLibrary, SaysWhatIsMissing) {
  const SharedLibrary absent("libstanchion-absent.so");
  EXPECT_FALSE(absent.loaded());
  EXPECT_NE(absent.error().find("libstanchion-absent.so"), std::string::npos);
  const SharedLibrary math("libm.so.6");
  EXPECT_EQ(reinterpret_cast<double (*)(double)>(math.require("sqrt"))(9), 3);
  EXPECT_EQ(math.find("absent"), nullptr);
  EXPECT_THROW(math.require("absent"), Error);
}

TEST(Tasks, EachRunsOnce) {
  std::vector<int> runs(1000);
  run_tasks(runs.size(), 3, [&](size_t index, int worker) { runs[index] += worker < 3; });
  EXPECT_EQ(runs, std::vector<int>(1000, 1));
}

TEST(Tasks, AFailureReachesTheCaller) {
  const auto fail_at_five = [](size_t index, int /*worker*/) {
    if (index == 5) throw Error("five");
  };
  EXPECT_THROW(run_tasks(10, 3, fail_at_five), Error);
}

}  // namespace
}  // namespace stanchion
