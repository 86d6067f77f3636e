#include "io/data.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <limits>

#include "../scratch_folder.hpp"
#include "base/error.hpp"
#include "base/random.hpp"

namespace stanchion::io {
namespace {

using Dims = std::vector<int64_t>;
using Ints = std::vector<int32_t>;
using Reals = std::vector<double>;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

Data json(std::string_view text) { return read_data(ScratchFolder().write("data.json", text)); }
Data rdump(std::string_view text) { return read_data(ScratchFolder().write("data.R", text)); }

std::string error_of(Data (*read)(std::string_view), std::string_view text) {
  try {
    read(text);
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

void expect_in(const std::string& message, std::string_view part) {
  EXPECT_NE(message.find(part), std::string::npos) << message << "\nlacks: " << part;
}

TEST(Json, TellsIntegersFromReals) {
  Data data = json(
      "\xEF\xBB\xBF"
      R"({"n": -2147483648, "x": 1.0, "e": 1e2, "mixed": [1, 2, 0.5, 3],
                                      "big": [7, 2147483648, 123456789012345678901234]})");
  EXPECT_EQ(data["n"].dims, Dims{});
  EXPECT_EQ(data["n"].ints, Ints{std::numeric_limits<int32_t>::min()});
  EXPECT_TRUE(data["n"].is_int);
  EXPECT_FALSE(data["x"].is_int);
  EXPECT_EQ(data["e"].reals, Reals{100});
  EXPECT_EQ(data["mixed"].reals, (Reals{1, 2, 0.5, 3}));
  EXPECT_EQ(data["big"].reals, (Reals{7, 2147483648.0, 123456789012345678901234.0}));
}

TEST(Json, ReadsNonFiniteValues) {
  Data data = json(R"({"x": [Infinity, -Infinity, Inf, "Inf", "-inf", "+Infinity"], "y": [NaN, "NaN"]})");
  EXPECT_EQ(data["x"].reals, (Reals{kInfinity, -kInfinity, kInfinity, kInfinity, -kInfinity, kInfinity}));
  ASSERT_EQ(data["y"].reals.size(), 2);
  EXPECT_TRUE(std::isnan(data["y"].reals[0]) && std::isnan(data["y"].reals[1]));
}

TEST(Json, RoundsEveryRealCorrectly) {
  Random random(1, 0);
  Reals values = {0, 5e-324, 2.2250738585072011e-308};
  std::string text = R"({"x": [1e-400, 4.9e-324, 2.2250738585072011e-308)";
  while (values.size() < 20'000) {
    const auto value = std::bit_cast<double>(random.bits());
    if (!std::isfinite(value)) continue;
    values.push_back(value);
    text += fmt::format(values.size() % 3 == 0 ? fmt::runtime(" , {}") : fmt::runtime(",\n{:.25e}"), value);
  }
  for (int i = 0; i < 20'000; ++i) {
    const std::string decimal = fmt::format("{:.{}f}", 100 * random.normal(), i % 18);
    values.push_back(std::stod(decimal));
    text += "," + decimal;
  }
  EXPECT_EQ(json(text + "]}")["x"].reals, values);
}

TEST(Json, PutsTheFirstIndexFastest) {
  constexpr int kRows = 131;
  std::string text = R"({"a": [)";
  for (int i = 0; i < kRows; ++i) {
    text += fmt::format("{1}[[{0}00, {0}01, {0}02], [{0}10, {0}11, {0}12]]", i + 1, i == 0 ? "" : ",");
  }
  const Array array = std::move(json(text + "]}")["a"]);
  ASSERT_EQ(array.dims, (Dims{kRows, 2, 3}));
  for (int at = 0; at < kRows * 6; ++at) {
    ASSERT_EQ(array.ints[at], 100 * (at % kRows + 1) + 10 * (at / kRows % 2) + at / kRows / 2);
  }
  EXPECT_GE((array.ints.capacity() - array.ints.size()) * sizeof(int32_t), kSpareBytes);
}

TEST(Json, KeepsTheSizesOfEmptyArrays) {
  Data data = json(R"({"a": [], "b": [[], []]})");
  EXPECT_EQ(data["a"].dims, Dims{0});
  EXPECT_EQ(data["b"].dims, (Dims{2, 0}));
  EXPECT_TRUE(json("{}").empty());
}

TEST(Json, SplitsTuplesIntoMembers) {
  Data data = json(R"({"t": [{"1": 1, "2": {"1": [0.5, 1.5, 2.5]}}, {"2": {"1": [3.5, 4.5, 5.5]}, "1": 2}]})");
  EXPECT_EQ(data.size(), 2);
  EXPECT_EQ(data["t.1"].ints, (Ints{1, 2}));
  EXPECT_EQ(data["t.2.1"].dims, (Dims{2, 3}));
  EXPECT_EQ(data["t.2.1"].reals, (Reals{0.5, 3.5, 1.5, 4.5, 2.5, 5.5}));
}

TEST(Json, KeepsAnEntrysProblemToItself) {
  Data data = json(R"({"title": "inflation", "quoted": "12", "gap": [1, null], "flag": true,
"ragged": [[1, 2], [3]], "deeper": [1, [2]], "shallower": [[1], 2], "twice": 1, "twice": 2,
"partial": [{"1": 1, "2": 2}, {"1": 3}], "both": [1, {"1": 2}], "fine": 3})");
  expect_in(data["title"].problem, "'title' holds a string");
  expect_in(data["quoted"].problem, "holds a string");
  expect_in(data["gap"].problem, "holds null");
  expect_in(data["flag"].problem, "holds true");
  expect_in(data["ragged"].problem, "'ragged' is ragged: this list has size 1, and earlier ones 2");
  expect_in(data["ragged"].problem, "data.json, line 2, column 23");
  expect_in(data["deeper"].problem, "has a list where");
  expect_in(data["shallower"].problem, "lacks a list where");
  expect_in(data["twice"].problem, "is given twice");
  expect_in(data["partial.1"].problem, "lacks member 2");
  expect_in(data["both"].problem, "mixes numbers and tuples");
  EXPECT_EQ(data["fine"].problem, "");
  EXPECT_EQ(data["fine"].ints, Ints{3});
}

TEST(Json, LocatesSyntaxErrors) {
  expect_in(error_of(json, "{\"n\": 1,\n \"y\": [1, 2 3]}"), "in or after 'y'");
  expect_in(error_of(json, "{\"n\": 1,\n \"y\": [1, 2 3]}"), "line 2, column 13");
  expect_in(error_of(json, "{\"y\": [" + std::string(200'000, '\n') + "1, ?]}"), "line 200001, column 4");
  expect_in(error_of(json, R"({"y": [1, 2,]})"), "Invalid value");
  expect_in(error_of(json, R"({"y": [1, 2)"), "ends too soon");
  expect_in(error_of(json, ""), "ends too soon");
  expect_in(error_of(json, "[1]"), "must hold one object");
  expect_in(error_of(json, "{} {}"), "invalid JSON");
  expect_in(error_of(json, "{\"y\": " + std::string(100'000, '[')), "nested more than 200 deep");
}

TEST(Json, ReadsRows) {
  const ScratchFolder folder;
  EXPECT_EQ(read_rows(folder.write("a", "[[1, 2, 3], [4, 5, 6]]")), (std::vector<Reals>{{1, 2, 3}, {4, 5, 6}}));
  EXPECT_EQ(read_rows(folder.write("a", "[[], []]")), std::vector<Reals>(2));
  EXPECT_THROW(read_rows(folder.write("a", "[1, 2]")), Error);
  EXPECT_THROW(read_rows(folder.write("a", "[[1, 2], [3]]")), Error);
}

TEST(RDump, ReadsWhatRWrites) {
  Data data = rdump(R"R(# a comment
N <- 3L; "x" <-
c(1.5, -Inf, 1e+02, .5)
`down` = 2:-1
none <- integer(0)
m <- structure(c(1, 2, 3:6), .Dim = 2:3, .Dimnames = list(c("a", "b)"), NULL))
r4 <- structure(c(0.5, 1.5), dim = c(1L, 2L))
one <- c(7))R");
  EXPECT_EQ(data["N"].dims, Dims{});
  EXPECT_EQ(data["N"].ints, Ints{3});
  EXPECT_EQ(data["x"].reals, (Reals{1.5, -kInfinity, 100, 0.5}));
  EXPECT_EQ(data["down"].ints, (Ints{2, 1, 0, -1}));
  EXPECT_EQ(data["none"].dims, Dims{0});
  EXPECT_EQ(data["m"].dims, (Dims{2, 3}));
  EXPECT_EQ(data["m"].ints, (Ints{1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(data["r4"].dims, (Dims{1, 2}));
  EXPECT_EQ(data["one"].dims, Dims{1});
}

TEST(RDump, KeepsAnEntrysProblemToItself) {
  Data data = rdump("a <- c(1, NA)\nb <- list(1,\n\"x\")\nc <- structure(1:3, .Dim = c(2, 2))\nd <- 1\nd <- 2\ne <- 4");
  expect_in(data["a"].problem, "'a' holds NA");
  expect_in(data["a"].problem, "line 1, column 11");
  expect_in(data["b"].problem, "other than numbers");
  expect_in(data["c"].problem, "do not fit its 3 values");
  expect_in(data["d"].problem, "given twice");
  EXPECT_EQ(data["e"].ints, Ints{4});
}

TEST(RDump, LocatesSyntaxErrors) {
  expect_in(error_of(rdump, "a <- 1\nb <- c(1, 2"), "expected ')' in the value of 'b'");
  expect_in(error_of(rdump, "a <- 1\nb 2"), "line 2, column 3");
  expect_in(error_of(rdump, "a <- c(1,,2)"), "expected a value");
  expect_in(error_of(rdump, "{\"a\": 1}"), "expected a variable's name");
}

}  // namespace
}  // namespace stanchion::io
