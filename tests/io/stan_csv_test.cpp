#include "io/stan_csv.hpp"

#include <gtest/gtest.h>

#include <limits>

#include "../scratch_folder.hpp"
#include "base/error.hpp"

namespace stanchion::io {
namespace {

using Reals = std::vector<double>;
using Names = std::vector<std::string>;

TEST(StanCsv, WritesStansSpellingsAndOneLineForEachComment) {
  using Limits = std::numeric_limits<double>;
  const ScratchFolder folder;
  CsvWriter writer(folder.path / "a.csv");
  writer.comment("file = a\nb\r");
  writer.header(Names{"a", "b.1", "b.2", "c"});
  writer.row(Reals{2147483647, -Limits::quiet_NaN(), -Limits::infinity(), 0.1});
  writer.close();
  EXPECT_EQ(read_file(folder.path / "a.csv"), "# file = a\\x0ab\\x0d\na,b.1,b.2,c\n2147483647,nan,-inf,0.1\n");
}

TEST(StanCsv, ReadsBackLongRowsExactly) {
  const ScratchFolder folder;
  Reals row = {-2.2250738585072014e-308};
  for (int i = 1; i < 20'000; ++i) row.push_back(1.0 / i);
  CsvWriter writer(folder.path / "a.csv");
  writer.header(Names(row.size(), "x"));
  writer.row(row);
  writer.close();
  EXPECT_EQ(read_csv(folder.path / "a.csv", row.size()).values, row);
}

TEST(StanCsv, ReadsSettingsAndLeavesOutATornRow) {
  const ScratchFolder folder;
  const auto path = folder.write(
      "a.csv", "# method = sample\n#   thin = 1 (Default)\r\na,b,c\r\n1,2,3\r\n# Step size = 1\n4,5,6\n7,8,9");
  const CsvTable table = read_csv(path, 2);
  EXPECT_EQ(table.settings, (std::map<std::string, std::string>{{"method", "sample"}, {"thin", "1"}}));
  EXPECT_EQ(table.names, (Names{"a", "b", "c"}));
  EXPECT_EQ(table.values, (Reals{1, 2, 4, 5}));
}

TEST(StanCsv, RefusesBrokenRows) {
  const ScratchFolder folder;
  for (const char* text : {"a,b\n1\n", "a,b\n1,\n", "a,b\n1,2,3\n", "a,b\n1,x\n", "# only a comment\n"}) {
    EXPECT_THROW(read_csv(folder.write("a.csv", text), 10), Error) << text;
  }
}

}  // namespace
}  // namespace stanchion::io
