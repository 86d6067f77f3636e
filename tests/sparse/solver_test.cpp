#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "base/system.hpp"
#include "sparse/eigen.hpp"

namespace stanchion::sparse {
namespace {

std::string gpu_name() { return environment("STANCHION_TEST_DEVICE").value_or("opencl"); }

// A five-point stencil, with a flow along the rows.
HostEntries grid_matrix(int side, double flow = 0, double extra = 0) {
  HostEntries m{side * side, side * side, {0}};
  for (int row = 0; row < m.rows; ++row) {
    const auto add = [&](bool inside, int column, double value) {
      if (!inside) return;
      m.indices.push_back(column);
      m.values.push_back(value);
    };
    add(row >= side, row - side, -1);
    add(row % side > 0, row - 1, -1 - flow);
    add(true, row, 4 + flow + extra * (row % 7));
    add(row % side < side - 1, row + 1, -1);
    add(row + side < m.rows, row + side, -1);
    m.starts.push_back(static_cast<int>(m.indices.size()));
  }
  return m;
}

// Small whole numbers, so that sums are exact in any order. Row 1 is full.
HostEntries random_matrix(int rows, int columns, unsigned seed) {
  std::mt19937 random(seed);
  HostEntries m{rows, columns, {0}};
  for (int row = 0; row < rows; ++row) {
    for (int count = row == 1 ? columns : static_cast<int>(random() % 9); count > 0; --count) {
      m.indices.push_back(row == 1 ? count - 1 : static_cast<int>(random() % columns));
      m.values.push_back(static_cast<int>(random() % 9) - 4);
    }
    m.starts.push_back(static_cast<int>(m.indices.size()));
  }
  return m;
}

std::vector<double> times(const HostEntries& m, const std::vector<double>& x, bool transposed = false) {
  std::vector<double> y(transposed ? m.columns : m.rows);
  for (int row = 0; row < m.rows; ++row) {
    for (int at = m.starts[row]; at < m.starts[row + 1]; ++at) {
      y[transposed ? m.indices[at] : row] += m.values[at] * x[transposed ? row : m.indices[at]];
    }
  }
  return y;
}

std::vector<double> whole_numbers(int size) {
  std::vector<double> x(size);
  for (int i = 0; i < size; ++i) x[i] = i * 37 % 101 - 50;
  return x;
}

double relative_residual(const HostEntries& m, const std::vector<double>& x, const std::vector<double>& b,
                         bool transposed = false) {
  const std::vector<double> product = times(m, x, transposed);
  double residual = 0;
  double size = 0;
  for (size_t i = 0; i < b.size(); ++i) {
    residual = std::hypot(residual, b[i] - product[i]);
    size = std::hypot(size, b[i]);
  }
  return residual / size;
}

class Sparse : public testing::TestWithParam<bool> {
 protected:
  std::vector<double> sliced_product(const HostEntries& m, const std::vector<double>& x) {
    const Buffer y = make_vector(device, m.rows);
    Sliced(device, upload(device, m), Type::Double).multiply(y, make_vector(device, x));
    return read_vector(device, y);
  }

  Device device{{GetParam() ? gpu_name() : "cpu", 1}};
};

INSTANTIATE_TEST_SUITE_P(OnEachDevice, Sparse, testing::Bool(), [](auto info) { return info.param ? "gpu" : "cpu"; });

TEST_P(Sparse, ProductsAndTransposesAreExact) {
  const HostEntries a = random_matrix(700, 900, 1);
  const HostEntries b = random_matrix(900, 3000, 2);
  const std::vector<double> x = whole_numbers(3000);
  const Csr product = multiply(device, upload(device, a), upload(device, b));
  EXPECT_EQ(times(download(device, product), x), times(a, times(b, x)));
  const HostEntries turned = download(device, transpose(device, product));
  EXPECT_EQ(times(turned, x, true), times(a, times(b, x)));
  for (int row = 0; row < turned.rows; ++row) {
    EXPECT_TRUE(
        std::is_sorted(turned.indices.begin() + turned.starts[row], turned.indices.begin() + turned.starts[row + 1]));
  }
  EXPECT_EQ(sliced_product(b, x), times(b, x));
}

// The result has many more entries than the middle factor, and its row 1 is nearly full.
TEST_P(Sparse, TripleProductsAreExact) {
  const HostEntries a = random_matrix(900, 600, 3);
  const HostEntries b = random_matrix(900, 900, 4);
  const std::vector<double> x = whole_numbers(600);
  for (const int block_size : {1, 3}) {
    const Csr right = upload(device, a, block_size);
    const Csr product = multiply(device, transposed_view(device, right), upload(device, b, block_size), right);
    EXPECT_EQ(times(download(device, product), x), times(a, times(b, times(a, x)), true));
  }
}

TEST_P(Sparse, SlicesAreSharedOnlyIfTheyAreTheSame) {
  HostEntries m = grid_matrix(200);
  m.values[100'001] += 0x1p-40;  // The hash does not see this.
  m.indices[m.starts[39'000]] = 3;
  const std::vector<double> x = whole_numbers(m.rows);
  EXPECT_EQ(sliced_product(m, x), times(m, x));
}

TEST_P(Sparse, ValuesChangeOnTheDeviceAndNothingMoreIsAllocated) {
  const std::vector<double> load = whole_numbers(2500);
  const Buffer b = make_vector(device, load);
  const Buffer x = make_vector(device, b.size);
  Matrix matrix(device, grid_matrix(50, 0.1));
  Solver solver(matrix, {.preconditioner = Preconditioning::kMultigrid});
  int64_t allocations = 0;
  for (int step = 0; step < 6; ++step) {
    if (step == 3) allocations = device.allocations();
    const HostEntries entries = grid_matrix(50, 0.1, 0.001 * step);
    device.upload(matrix.entries().values, entries.values);
    matrix.refresh();
    solver.update();
    for (const bool transposed : {false, true}) {
      EXPECT_LE(solver.solve(b, x, {.transposed = transposed}).iterations, 20);
      EXPECT_LE(relative_residual(entries, read_vector(device, x), load, transposed), 1e-8);
    }
  }
  EXPECT_EQ(device.allocations(), allocations);
}

TEST(SparseSolver, TheBitsDoNotDependOnTheThreads) {
  const HostEntries entries = grid_matrix(220, 0, 1e-4);
  const auto solve = [&](int threads) {
    Device device({"cpu", threads});
    const Matrix matrix(device, entries);
    const Buffer x = make_vector(device, entries.rows);
    Solver(matrix, {}).solve(make_vector(device, whole_numbers(entries.rows)), x);
    return read_vector(device, x);
  };
  const std::vector<double> alone = solve(1);
  EXPECT_EQ(alone, solve(3));
  EXPECT_EQ(alone, solve(12));  // So many take hash tables for the coarse matrix.
}

TEST(SparseSolver, MemoryIsLinearInTheEntries) {
  const auto bytes_for_an_entry = [](int side) {
    Device device({"cpu", 1});
    const Matrix matrix(device, grid_matrix(side));
    const Solver solver(matrix, {});
    return static_cast<double>(device.bytes_in_use()) / matrix.entries().blocks();
  };
  EXPECT_LE(bytes_for_an_entry(450), 1.1 * bytes_for_an_entry(150));
}

// A real device that claims to have no float64, and also compiles each kernel for CUDA.
class Float32Card : public Backend {
 public:
  explicit Float32Card(int& kernels) : kernels_(kernels) {
    gpu = true;
    float64 = false;
  }

  void* allocate(size_t bytes) override { return inner_->allocate(bytes); }
  void release(void* memory) noexcept override { inner_->release(memory); }
  void upload(void* memory, const void* host, size_t bytes) override { inner_->upload(memory, host, bytes); }
  void download(void* host, void* memory, size_t bytes) override { inner_->download(host, memory, bytes); }
  void run(const Launch& launch) override { inner_->run(launch); }

  void* load(const Kernel& kernel) override {
    ++kernels_;
    EXPECT_EQ(print_opencl(kernel).find("double"), std::string::npos) << kernel.name;
    const std::string ptx = compile_ptx(kernel, 90);
    EXPECT_NE(ptx.find(".entry " + kernel.name), std::string::npos);
    for (const char* unwanted : {".f64", ".local", "call"}) EXPECT_EQ(ptx.find(unwanted), std::string::npos) << ptx;
    return inner_->load(kernel);
  }

 private:
  std::unique_ptr<Backend> inner_ = open_driver(gpu_name());
  int& kernels_;
};

TEST(SparseSolver, ADeviceWithoutFloat64SolvesInFloat32) {
  int kernels = 0;
  EXPECT_THROW(Device(std::make_unique<Float32Card>(kernels), Precision::kMixed), Error);
  Device device(std::make_unique<Float32Card>(kernels), Precision::kAuto);
  const HostEntries entries = grid_matrix(40);
  const Matrix matrix(device, entries);
  const std::vector<double> load(entries.rows, 1);
  const Buffer x = make_vector(device, entries.rows);
  Solver(matrix, {.method = Method::kCg}).solve(make_vector(device, load), x);
  EXPECT_LE(relative_residual(entries, read_vector(device, x), load), 2e-4);
  EXPECT_GT(kernels, 30);
}

}  // namespace
}  // namespace stanchion::sparse
