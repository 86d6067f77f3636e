#include <fmt/format.h>

#include "base/error.hpp"
#include "device/cost_model.hpp"
#include "device/devices.hpp"
#include "gpu_support.hpp"

namespace stanchion::device {
namespace {

// The dense routines by their definitions.
class Entries {
 public:
  explicit Entries(const ir::Operand& operand, bool transposed = false)
      : rows(transposed ? length(operand, 1) : length(operand, 0)),
        columns(transposed ? length(operand, 0) : length(operand, 1)),
        data_(operand.reals()),
        transposed_(transposed) {}
  double& operator()(int64_t i, int64_t j) const { return data_[transposed_ ? j + i * columns : i + j * rows]; }

  const int64_t rows;
  const int64_t columns;

 private:
  static int64_t length(const ir::Operand& operand, int d) { return d < operand.rank ? operand.dims[d] : 1; }
  double* data_;
  bool transposed_;
};

bool is_set(const ir::Operand& flag) { return *flag.ints() != 0; }

ir::Status gemm(ir::RoutineCall& call) {
  const auto& o = call.operands;
  const Entries c(o[0]), a(o[1], is_set(o[3])), b(o[2], is_set(o[4]));
  for (int64_t i = 0; i < c.rows; ++i) {
    for (int64_t j = 0; j < c.columns; ++j) {
      c(i, j) = 0;
      for (int64_t k = 0; k < a.columns; ++k) c(i, j) += a(i, k) * b(k, j);
    }
  }
  return ir::Status::Ok;
}

ir::Status cholesky(ir::RoutineCall& call) {
  const Entries a(call.operands[0]);
  *call.operands[1].ints() = 0;
  for (int64_t j = 0; j < a.rows; ++j) {
    for (int64_t i = j; i < a.rows; ++i) {
      for (int64_t k = 0; k < j; ++k) a(i, j) -= a(i, k) * a(j, k);
      if (i == j && !(a(j, j) > 0)) *call.operands[1].ints() = 1;
      a(i, j) = i == j ? std::sqrt(a(j, j)) : a(i, j) / a(j, j);
    }
  }
  return ir::Status::Ok;
}

void solve(const Entries& b, const Entries& l, bool transposed) {
  for (int64_t j = 0; j < b.columns; ++j) {
    for (int64_t step = 0; step < b.rows; ++step) {
      const int64_t i = transposed ? b.rows - 1 - step : step;
      for (int64_t k = transposed ? i + 1 : 0; k < (transposed ? b.rows : i); ++k) {
        b(i, j) -= (transposed ? l(k, i) : l(i, k)) * b(k, j);
      }
      b(i, j) /= l(i, i);
    }
  }
}

ir::Status triangular_solve(ir::RoutineCall& call) {
  const auto& o = call.operands;
  solve(Entries(o[0], is_set(o[2])), Entries(o[1]), is_set(o[2]) != is_set(o[3]));
  return ir::Status::Ok;
}

ir::Status cholesky_inverse(ir::RoutineCall& call) {
  const Entries a(call.operands[0]);
  std::vector<double> values(a.rows * a.rows);
  ir::Operand copy = call.operands[0];
  copy.data = values.data();
  const Entries inverse(copy);
  for (int64_t i = 0; i < a.rows; ++i) inverse(i, i) = 1;
  solve(inverse, a, false);
  solve(inverse, a, true);
  for (int64_t j = 0; j < a.rows; ++j) {
    for (int64_t i = j; i < a.rows; ++i) a(i, j) = inverse(i, j);
  }
  return ir::Status::Ok;
}

class GpuPlacement : public GpuTest {
 protected:
  GpuPlacement() {
    host_.routines = {{"gemm", gemm},
                      {"cholesky", cholesky},
                      {"triangular_solve", triangular_solve},
                      {"cholesky_inverse", cholesky_inverse}};
    host_.scalars = {{"sine", [](const double* x) { return std::sin(*x); }}};
    module.host = &host_;
  }

  std::string refusal(const std::string& request) const {
    try {
      choose_device(function(), {request, 4, 1});
    } catch (const Error& error) {
      return error.what();
    }
    return "";
  }

 private:
  ir::HostFunctions host_;
};

TEST_F(GpuPlacement, DenseRoutinesRunBetweenKernels) {
  add_reals({109, 3});
  define(109, R"(
    %x = data real(109, 3)
    %a = alloc real(109, 109) %info = alloc int() %v = alloc real(109) %wide = alloc real(3, 109)
    %tall = alloc real(109, 3)
    routine(%a, %x, %x, 0, 1) name=gemm number=1
    %i = for(109) parallel { %d = load(%p, %i) %e = add(%d, 2.0) accumulate(%a, %i, %i, %e) store(%v, %i, %d) }
    routine(%wide, %x, %a, 1, 0) name=gemm number=1
    routine(%tall, %a, %x, 0, 0) name=gemm number=1
    routine(%a, %info) name=cholesky number=2
    %code = load(%info) %factored = eq(%code, 0) check(%factored)
    routine(%v, %a, 0, 0) name=triangular_solve number=1
    routine(%v, %a, 0, 1) name=triangular_solve number=1
    routine(%wide, %a, 1, 0) name=triangular_solve number=1
    routine(%tall, %a, 0, 1) name=triangular_solve number=1
    routine(%a) name=cholesky_inverse number=1
    %j = for(109) parallel {
      %s = load(%v, %j) %t = load(%wide, 1, %j) %u = load(%tall, %j, 2) %st = fma(%s, %t, %u) accumulate(%lp, %st)
      %k = for(109) parallel { %w = load(%a, %k, %j) %ws = mul(%w, %s) accumulate(%g, %k, %ws) }
    })");
  EXPECT_LACKS(steps(), "segment");
  Points at = points(3);
  at[1][70] = -100;
  const auto program = compile(3);
  const auto results = expect_agreement(*program, at);
  EXPECT_EQ(results[1].status, ir::Status::Rejected);
  EXPECT_EQ(run(*program, {at[2]})[0], results[2]);
}

TEST_F(GpuPlacement, AnInverseOfSeveralBandsAndSolvesFromTheRight) {
  add_reals({40, 270});
  define(270, R"(
    %x = data real(40, 270)
    %a = alloc real(270, 270) %info = alloc int() %wide = alloc real(40, 270)
    routine(%a, %x, %x, 1, 0) name=gemm number=1
    %i = for(270) parallel { %d = load(%p, %i) %e = add(%d, 9.0) accumulate(%a, %i, %i, %e) }
    routine(%wide, %x, %a, 0, 1) name=gemm number=1
    routine(%a, %info) name=cholesky number=2
    routine(%wide, %a, 1, 1) name=triangular_solve number=1
    routine(%a) name=cholesky_inverse number=1
    %j = for(270) parallel {
      %t = load(%wide, 39, %j)
      %k = for(270) parallel { %w = load(%a, %k, %j) %wt = mul(%w, %t) accumulate(%g, %k, %wt) }
    })");
  EXPECT_LACKS(steps(), "segment");
  expect_agreement(1);
}

TEST_F(GpuPlacement, ProductsNeedNoLibrary) {
  add_reals({3000, 7});
  define(35, R"(
    %x = data real(3000, 7)
    %b = alloc real(5, 7) %fit = alloc real(3000, 5) %back = alloc real(7, 5)
    %k = for(7) parallel { %c = for(5) parallel { %c7 = mul(%c, 7) %at = add(%c7, %k) %v = load(%p, %at) store(%b, %c, %k, %v) } }
    routine(%fit, %x, %b, 0, 1) name=gemm number=1
    routine(%back, %x, %fit, 1, 0) name=gemm number=1
    %i = for(35) parallel { %row = rem(%i, 7) %column = div(%i, 7) %w = load(%back, %row, %column) store(%g, %i, %w) })");
  EXPECT_LACKS(steps(), "segment");
  expect_agreement();
}

TEST_F(GpuPlacement, WhatOnlyTheHostCanDoRunsThere) {
  add_reals({5000});
  define(2, R"(
    %x = data real(5000)
    %y = alloc real(5000) %count = alloc int() store(%count, 4000000000)
    %a = load(%p, 0) %b = load(%p, 1) %positive = lt(0.0, %a)
    %n = for(5000) parallel { %v = load(%x, %n) %w = mul(%v, %a) store(%y, %n, %w) accumulate(%lp, %w) }
    %allowed = lt(%b, 5.0) check(%allowed)
    print(%positive) text=["positive: ", ""]
    %sine = host_call(%b) name=sine
    %t = for(4999) {
      %next = add(%t, 1) %last = load(%y, %t) %half = mul(%last, 0.5) accumulate(%y, %next, %half) accumulate(%count, 1)
    }
    %m = for(5000) parallel {
      %u = load(%y, %m) %z = mul(%u, %sine) %signed = select(%positive, %z, %u) accumulate(%g, 1, %signed)
    }
    %total = load(%count) %real = to_real(%total) store(%g, 0, %real))");
  EXPECT_HAS(steps(), "segment_0");
  EXPECT_LACKS(steps(), "segment_1");
  const auto program = compile(4);
  const Points at = {{0.5, 1}, {0.5, 9}, {-0.5, 2}};
  expect_agreement(*program, at);
  std::string printed;
  surroundings.print = [&](std::string_view line) { printed.append(line) += ";"; };
  run(*program, at);
  EXPECT_EQ(printed, "positive: 1;positive: 0;");
}

TEST_F(GpuPlacement, RequiringTheDeviceRefusesAMapOnTheHost) {
  define(100, "%n = for(100) parallel { %v = load(%p, %n) %s = host_call(%v) name=sine store(%g, %n, %s) }");
  EXPECT_THROW(compile(2), Error);
  EXPECT_LACKS(steps(false), "kernel");
  expect_agreement(*compile(2, false), points(2));
}

TEST_F(GpuPlacement, ABufferOfUnknownSizeStaysInOneSegment) {
  define(300, R"(
    %a = load(%p, 0) %size = abs(%a) %scaled = fma(%size, 10.0, 1.0) %length = to_int(%scaled)
    %list = alloc real(%length)
    %i = for(%length) { %v = load(%p, %i) store(%list, %i, %v) }
    %n = for(300) parallel { %w = load(%p, %n) accumulate(%g, %n, %w) }
    %j = for(%length) { %u = load(%list, %j) accumulate(%lp, %u) })");
  EXPECT_LACKS(steps(false), "segment_1");
  expect_agreement(*compile(2, false), points(2));
}

TEST_F(GpuPlacement, ASmallModelStaysOnTheCpuUnlessADeviceIsNamed) {
  define(10, "");
  EXPECT_EQ(choose_device(function(), {"auto", 4, 1e5}).device, "cpu");
  EXPECT_EQ(choose_device(function(), {"cpu", 4, 1e5}).device, "cpu");
  EXPECT_HAS(choose_device(function(), {"opencl", 4, 1}).device, "opencl:");
}

TEST_F(GpuPlacement, AutoTakesALargeModelToAGpuOnly) {
  define(1, "%a = load(%p, 0) %n = for(100000000) parallel { %v = to_real(%n) %w = mul(%v, %a) accumulate(%lp, %w) }");
  const bool has_gpu = std::ranges::any_of(list_devices(), [](const auto& d) { return d.gpu && d.problem.empty(); });
  EXPECT_EQ(choose_device(function(), {"auto", 4, 1e5}).device != "cpu", has_gpu);
}

TEST_F(GpuPlacement, AutoKeepsALongRecurrenceOnTheCpu) {
  define(1, "%n = for(100000000) { %v = load(%lp) %w = fma(%v, 0.5, 1.0) store(%lp, %w) }");
  EXPECT_HAS(choose_device(function(), {"auto", 4, 1e5}).reason, "would not make this model faster");
}

TEST_F(GpuPlacement, TheCostsCountOtherProcesses) {
  define(1, "%a = load(%p, 0) %n = for(100000) parallel { %v = to_real(%n) %w = mul(%v, %a) accumulate(%lp, %w) }");
  const FoundDevice card{{.float64 = true}, 1e12};
  const auto on_gpu = [&](const Request& request) { return gpu_cost(function(), request, card, true).batch_seconds; };
  EXPECT_GT(on_gpu({.chains = 1, .processes = 4}), 2 * on_gpu({.chains = 4}));
  const int many = 4 * core_count();
  EXPECT_EQ(cpu_batch_seconds(function(), {.chains = 1, .processes = many}),
            cpu_batch_seconds(function(), {.chains = many}));
}

TEST_F(GpuPlacement, OpenClIdsNameADevice) {
  define(1, "");
  EXPECT_EQ(choose_device(function(), {"opencl:0/0"}).device, "opencl:0");
  EXPECT_HAS(refusal("opencl:0/99"), "OpenCL's platforms and devices are opencl:0/0 (");
  EXPECT_THROW(device_for_opencl_ids(99, 0), Error);
}

TEST_F(GpuPlacement, ADeviceThatIsNotThereIsAnError) {
  define(1, "");
  EXPECT_HAS(refusal("cuda:99"), "cannot use the device cuda:99: ");
  EXPECT_HAS(refusal("opencl:99"), "cannot use the device opencl:99: this driver has only opencl:0");
  for (const char* request : {"gpu", "", "cuda:", "cuda:-1", "opencl:0x", "opencl:0/", "cuda:0/0", "cpu:0"}) {
    EXPECT_HAS(refusal(request), "use auto, cpu, cuda");
  }
}

}  // namespace
}  // namespace stanchion::device
