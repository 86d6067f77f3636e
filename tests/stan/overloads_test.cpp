#include "stan/overloads.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "stan/parse/parser.hpp"

namespace stanchion::stan {
namespace {

std::unique_ptr<FunctionDefinition> declared(const std::string& text) {
  const SourceFile file{"f.stan", text + ";"};
  return parse_library_function({&file, 0, static_cast<uint32_t>(file.text.size())});
}

// "candidate: result (what the body sees, with * where mapped) mapping", or "none".
std::string choose(const std::vector<std::string>& declarations, const std::vector<std::string>& arguments) {
  std::vector<std::unique_ptr<FunctionDefinition>> owned;
  std::vector<const FunctionDefinition*> candidates;
  for (const std::string& text : declarations) candidates.push_back(owned.emplace_back(declared(text)).get());
  std::vector<Type> types;
  for (const std::string& name : arguments) types.push_back(declared(name + " f()")->result.type);
  const std::optional<Match> match = best_match(candidates, types);
  if (!match) return "none";
  std::string seen;
  for (size_t i = 0; i < types.size(); ++i)
    seen += (i ? ", " : "") + to_string(match->parameters[i]) + (match->mapped[i] ? "*" : "");
  const char* const mappings[] = {"", " elementwise", " sum", " product", " array"};
  return std::to_string(std::ranges::find(candidates, match->function) - candidates.begin()) + ": " +
         to_string(match->result) + " (" + seen + ")" + mappings[static_cast<int>(match->mapping)];
}

TEST(Overloads, NeedFewestPromotions) {
  const std::vector<std::string> f = {"complex f(complex x)", "real f(real x)"};
  EXPECT_EQ(choose(f, {"int"}), "1: real (real)");
  EXPECT_EQ(choose(f, {"complex"}), "0: complex (complex)");
  EXPECT_EQ(choose(f, {"vector"}), "none");
  EXPECT_EQ(choose({"int f(tuple(array[] real, complex_vector) x)"}, {"tuple(array[] int, vector)"}),
            "0: int (tuple(array[] real, complex_vector))");
  EXPECT_EQ(choose({"int f(int x)"}, {"real"}), "none");
}

TEST(Overloads, PreferAnExactSignature) {
  const std::vector<std::string> f = {"@elementwise real f(real x)", "T f(T x)", "V f(V x)", "vector f(vector x)"};
  EXPECT_EQ(choose(f, {"vector"}), "3: vector (vector)");
  EXPECT_EQ(choose(f, {"matrix"}), "2: matrix (matrix)");
  EXPECT_EQ(choose(f, {"array[] real"}), "1: array[] real (array[] real)");
}

TEST(Overloads, MapPluralTypes) {
  EXPECT_EQ(choose({"real f_lpmf(ints n, reals a)"}, {"array[] int", "int"}), "0: real (int*, real) sum");
  EXPECT_EQ(choose({"real f_cdf(reals y)"}, {"row_vector"}), "0: real (real*) product");
  EXPECT_EQ(choose({"int f_rng(reals a)"}, {"vector"}), "0: array[] int (real*) array");
  EXPECT_EQ(choose({"int f_rng(reals a)"}, {"real"}), "0: int (real)");
  EXPECT_EQ(choose({"real f_lpdf(reals y)"}, {"matrix"}), "none");
  EXPECT_EQ(choose({"real f_lpdf(vectors y, vectors m)"}, {"array[] row_vector", "vector"}),
            "0: real (row_vector*, vector) sum");
  EXPECT_EQ(choose({"real f_lpdf(row_vectors y)"}, {"vector"}), "none");
  EXPECT_EQ(choose({"@whole vector f_rng(vectors m)"}, {"array[] row_vector"}),
            "0: array[] vector (array[] row_vector)");
}

TEST(Overloads, MapElements) {
  const std::vector<std::string> f = {"@elementwise real f(real x, real y)"};
  EXPECT_EQ(choose(f, {"array[,] int", "int"}), "0: array[,] real (real*, real) elementwise");
  EXPECT_EQ(choose(f, {"vector", "row_vector"}), "none");
  EXPECT_EQ(choose(f, {"vector", "array[] real"}), "none");
  EXPECT_EQ(choose({"@elementwise real f(int n, real x)"}, {"array[,] int", "matrix"}),
            "0: matrix (int*, real*) elementwise");
  EXPECT_EQ(choose({"@elementwise real f(complex z)"}, {"complex_vector"}), "0: vector (complex*) elementwise");
  EXPECT_EQ(choose({"@elementwise int f(real x)"}, {"vector"}), "none");
  EXPECT_EQ(choose({"@componentwise real f(real x)"}, {"array[] real"}), "none");
  EXPECT_EQ(choose({"@nested matrix f(vector x, int n)"}, {"array[,] vector", "int"}),
            "0: array[,] matrix (array[,] vector, int)");
}

TEST(Overloads, PromoteGenericArgumentsToOneType) {
  const std::vector<std::string> f = {"array[] T f(array[] T a, T b)"};
  EXPECT_EQ(choose(f, {"array[,] int", "array[] real"}), "0: array[,] real (array[,] real, array[] real)");
  EXPECT_EQ(choose(f, {"array[] vector", "real"}), "none");
  EXPECT_EQ(choose({"V f(V a, V b)"}, {"vector", "complex_vector"}),
            "0: complex_vector (complex_vector, complex_vector)");
}

}  // namespace
}  // namespace stanchion::stan
