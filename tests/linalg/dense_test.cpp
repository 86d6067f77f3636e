// The dense routines against their definitions, at sizes on both sides of each tile edge and of the switch to OpenBLAS.
#include <gtest/gtest.h>

#include <cmath>
#include <thread>

#include "linalg/medium.hpp"
#include "linalg/routines.hpp"

namespace stanchion::linalg {
namespace {

struct Matrix {
  int rows, columns;
  std::vector<double> values = std::vector<double>(size_t{1} * rows * columns, NAN);

  View view(bool transposed = false) {
    const View whole{values.data(), 1, rows};
    return transposed ? whole.transposed() : whole;
  }
  double& operator()(int i, int j) { return values[i + j * rows]; }
  operator ir::Operand() { return {values.data(), ir::Type::Real, 2, {rows, columns}}; }
};

Matrix noise(int rows, int columns) {
  Matrix a{rows, columns};
  Random random(rows, columns);
  for (double& x : a.values) x = random.normal();
  return a;
}

// NaN above the diagonal shows any read of it.
Matrix factor(int n, double above = NAN) {
  Matrix l = noise(n, n);
  for (int j = 0; j < n; ++j) {
    for (int i = 0; i < n; ++i) l(i, j) = i < j ? above : i == j ? 2 + std::abs(l(i, j)) : l(i, j) / std::sqrt(n);
  }
  return l;
}

double dot(View a, View b, int i, int j, int inner) {
  double sum = 0;
  for (int k = 0; k < inner; ++k) sum += a(i, k) * b(k, j);
  return sum;
}

// Large matrices are sampled, since these loops are slow.
void expect_product(View c, View a, View b, int m, int n, int k, bool lower_only = false) {
  for (int j = n - 1; j >= 0; j -= 1 + n / 50) {
    for (int i = m - 1; i >= (lower_only ? j : 0); i -= 1 + m / 50) {
      ASSERT_NEAR(c(i, j), dot(a, b, i, j, k), 1e-11) << m << " x " << n << " x " << k << " at " << i << ", " << j;
    }
  }
}

Matrix lower_square(int n) {
  Matrix l = factor(n, 0), a{n, n};
  for (int j = 0; j < n; ++j) {
    for (int i = j; i < n; ++i) a(i, j) = dot(l.view(), l.view(true), i, j, j + 1);
  }
  return a;
}

Matrix mirrored(Matrix a) {
  for (int j = 0; j < a.rows; ++j) {
    for (int i = 0; i < j; ++i) a(i, j) = a(j, i);
  }
  return a;
}

Matrix identity(int n) {
  Matrix a{n, n, std::vector<double>(n * n, 0.0)};
  for (int i = 0; i < n; ++i) a(i, i) = 1;
  return a;
}

constexpr int kSizes[] = {1, 5, 8, 13, 23, 43};

TEST(MediumDense, EveryKernelMultiplies) {
  for (TileKernel kernel : tile_kernels()) {
    MediumDense dense(kernel);
    for (int m : kSizes) {
      for (int n : kSizes) {
        for (int flags = 0; flags < 4; ++flags) {
          const int k = 1 + (m + n) % 9;
          Matrix a = flags & 1 ? noise(k, m) : noise(m, k), b = flags & 2 ? noise(n, k) : noise(k, n), c{m, n};
          dense.multiply(c.view(), a.view(flags & 1), b.view(flags & 2), m, n, k);
          expect_product(c.view(), a.view(flags & 1), b.view(flags & 2), m, n, k);
        }
      }
    }
  }
}

TEST(MediumDense, EveryKernelSolves) {
  for (TileKernel kernel : tile_kernels()) {
    MediumDense dense(kernel);
    for (int m : kSizes) {
      for (int n : kSizes) {
        for (bool transposed : {false, true}) {
          Matrix b = noise(m, n), x = b;
          dense.solve_on_right(x.view(), factor(n).view(), transposed, m, n);
          expect_product(b.view(), x.view(), factor(n, 0).view(transposed), m, n, n);
        }
      }
    }
  }
}

TEST(MediumDense, EveryKernelFactorsAndInverts) {
  for (TileKernel kernel : tile_kernels()) {
    MediumDense dense(kernel);
    for (int n : kSizes) {
      Matrix a = lower_square(n), l = a;
      ASSERT_EQ(dense.cholesky(l.view(), n), 0);
      expect_product(l.view(), factor(n, 0).view(), identity(n).view(), n, n, n, true);
      dense.cholesky_inverse(l.view(), n);
      expect_product(identity(n).view(), mirrored(l).view(), mirrored(a).view(), n, n, n);
      a(n - 1, n - 1) = -1;
      EXPECT_EQ(dense.cholesky(a.view(), n), n);
    }
  }
}

// Through A = L L', an adjoint G of A's lower triangle gives L the adjoint (G + G') L.
TEST(MediumDense, TheCholeskyAdjointUndoesThatOfTheProduct) {
  for (TileKernel kernel : tile_kernels()) {
    for (int n : kSizes) {
      Matrix l_bar = noise(n, n), g = l_bar;
      MediumDense(kernel).cholesky_adjoint(g.view(), factor(n).view(), n);
      for (int i = 0; i < n; ++i) g(i, i) *= 2;
      expect_product(l_bar.view(), mirrored(g).view(), factor(n, 0).view(), n, n, n, true);
    }
  }
}

class Routines : public testing::TestWithParam<int> {
 protected:
  Routines() { add_routines(functions_); }

  void run(const std::string& name, std::initializer_list<ir::Operand> operands) const {
    ir::Environment environment;
    std::unique_ptr<ir::RoutineState> state;
    ir::RoutineCall call{operands, {}, environment, state};
    ASSERT_EQ(functions_.routines.at(name)(call), ir::Status::Ok) << environment.message;
  }
  static ir::Operand scalar(int32_t& value) { return {&value, ir::Type::Int}; }

 private:
  ir::HostFunctions functions_;
};

TEST_P(Routines, GemmNeverReadsItsResult) {
  const int n = GetParam();
  for (int32_t left : {0, 1}) {
    for (int32_t right : {0, 1}) {
      Matrix a = left ? noise(n, n + 1) : noise(n + 1, n), b = right ? noise(7, n) : noise(n, 7), c{n + 1, 7};
      run("gemm", {c, a, b, scalar(left), scalar(right)});
      expect_product(c.view(), a.view(left), b.view(right), n + 1, 7, n);
    }
  }
}

TEST_P(Routines, TriangularSolveReadsOneTriangle) {
  const int n = GetParam();
  Matrix l = factor(n), clean = factor(n, 0);
  for (int count : {1, 7}) {
    for (int32_t right : {0, 1}) {
      for (int32_t transposed : {0, 1}) {
        Matrix b = right ? noise(count, n) : noise(n, count), x = b;
        run("triangular_solve", {x, l, scalar(right), scalar(transposed)});
        const View op = clean.view(transposed);
        expect_product(b.view(), right ? x.view() : op, right ? op : x.view(), b.rows, b.columns, n);
      }
    }
  }
}

TEST_P(Routines, CholeskyGivesTheSameBitsOnEveryThread) {
  const int n = GetParam();
  const Matrix a = lower_square(n);
  std::vector<Matrix> inverses(4, a);
  std::vector<std::jthread> threads;
  for (Matrix& inverse : inverses) {
    threads.emplace_back([&] {
      int32_t info = -1;
      run("cholesky", {inverse, scalar(info)});
      EXPECT_EQ(info, 0);
      EXPECT_TRUE(n < 2 || std::isnan(inverse(0, n - 1)));
      run("cholesky_inverse", {inverse});
      inverse = mirrored(inverse);
    });
  }
  threads.clear();
  expect_product(identity(n).view(), inverses[0].view(), mirrored(a).view(), n, n, n);
  for (const Matrix& inverse : inverses) EXPECT_TRUE(inverse.values == inverses[0].values);
}

INSTANTIATE_TEST_SUITE_P(Sizes, Routines, testing::Values(0, 20, 1030));

}  // namespace
}  // namespace stanchion::linalg
