#include "sparse/cholesky.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <map>

#include "base/random.hpp"

namespace stanchion::sparse {
namespace {

// Diagonally dominant, with up to `links` couplings from each row to those within `reach` after it.
HostEntries random_matrix(Random& random, int size, int links, int reach, double sign) {
  std::vector<std::map<int, double>> rows(size);
  for (int i = 0; i < size; ++i) {
    rows[i][i] += sign;
    for (int k = 0; k < links; ++k) {
      const int j = i + 1 + static_cast<int>(random.uniform() * reach);
      if (j >= size) continue;
      const double value = random.normal();
      for (const auto& [a, b] : {std::pair{i, j}, {j, i}}) {
        rows[a][b] += value;
        rows[a][a] += sign * std::abs(value);
      }
    }
  }
  HostEntries matrix{size, size, {0}};
  for (const auto& row : rows) {
    for (const auto& [column, value] : row) {
      matrix.indices.push_back(column);
      matrix.values.push_back(value);
    }
    matrix.starts.push_back(static_cast<int>(matrix.indices.size()));
  }
  return matrix;
}

std::vector<int32_t> scrambled(int size) {
  std::vector<int32_t> order(size);
  for (int k = 0; k < size; ++k) order[k] = static_cast<int>(int64_t{7919} * k % size);
  return order;
}

TEST(Cholesky, SolvesForestsBandsAndDenseFrontsOfEitherSign) {
  Random random(1, 0);
  for (const auto& [size, links, reach] :
       {std::array{1, 0, 1}, {9, 0, 1}, {200, 1, 400}, {300, 1, 1}, {500, 3, 12}, {61, 60, 60}, {1600, 12, 1600}}) {
    for (const double sign : {1, -1}) {
      const HostEntries a = random_matrix(random, size, links, reach, sign);
      Cholesky factor(plan_fronts(a, scrambled(size)));
      std::vector<double> x(size);
      for (int i = 0; i < size; ++i) {
        for (int e = a.starts[i]; e < a.starts[i + 1]; ++e) x[i] += a.values[e] * std::sin(a.indices[e]);
      }
      ASSERT_TRUE(factor.factor(a.values));
      factor.solve(x);
      for (int i = 0; i < size; ++i) ASSERT_NEAR(x[i], std::sin(i), 1e-12) << size;
    }
  }
}

TEST(Cholesky, ForgetsAMatrixThatWasNotDefinite) {
  Random random(2, 0);
  const HostEntries a = random_matrix(random, 100, 3, 20, 1);
  Cholesky factor(plan_fronts(a, scrambled(100)));
  std::vector<double> first(100, 1), again = first;
  ASSERT_TRUE(factor.factor(a.values));
  factor.solve(first);
  for (const double bad : {-1e3, double{NAN}}) {
    std::vector<double> values = a.values;
    values.back() = bad;
    EXPECT_FALSE(factor.factor(values));
  }
  ASSERT_TRUE(factor.factor(a.values));
  factor.solve(again);
  EXPECT_EQ(again, first);
}

}  // namespace
}  // namespace stanchion::sparse
