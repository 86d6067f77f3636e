#include "codegen/gpu/memory.hpp"
#include "codegen/gpu/pieces.hpp"
#include "device/watchdog.hpp"
#include "gpu_support.hpp"

namespace stanchion::device {
namespace {

namespace gpu = codegen::gpu;

// A regression with a group effect, whose residuals pass from one kernel to another.
class GpuLimits : public GpuTest {
 protected:
  GpuLimits() {
    add_reals({20000, 20});
    add_ints(20000, [](int64_t n) { return static_cast<int32_t>(20 + n * 7 % 100); });
    define(120, R"(
      %x = data real(20000, 20) %group = data int(20000) number=1 %r = alloc real(20000)
      %n = for(20000) parallel {
        %own = load(%group, %n) %effect = load(%p, %own) %s = alloc real() store(%s, %effect)
        %k = for(20) parallel { %v = load(%x, %n, %k) %b = load(%p, %k) %t = mul(%v, %b) accumulate(%s, %t) }
        %fit = load(%s) store(%r, %n, %fit) accumulate(%g, %own, %fit)
        %j = for(20) parallel { %w = load(%x, %n, %j) %u = mul(%w, %fit) accumulate(%g, %j, %u) }
      }
      %m = for(20000) parallel { %back = sub(19999, %m) %e = load(%r, %back) %ee = mul(%e, %e) accumulate(%lp, %ee) })");
  }

  gpu::Plan plan(int chains, double flops, double seconds) const {
    return schedule_in_short_launches(function(), point_size, {chains, 2}, flops, seconds);
  }
};

TEST_F(GpuLimits, NoLaunchHasMoreWorkThanTheLimitAllows) {
  std::vector<int> totals;
  for (const int chains : {1, 4, 12}) {
    const gpu::Plan sliced = plan(chains, 1e9, 1e-3);
    int groups = 0;
    for (const gpu::Kernel* kernel : sliced.kernels()) {
      EXPECT_LE(kernel->work * sliced.chains, 1e6);
      ir::verify(*kernel->function);
      if (kernel->purpose.starts_with("20000 rows in tiles, in slices")) groups += kernel->groups;
    }
    EXPECT_FALSE(sliced.has_host_segment());
    totals.push_back(groups);
  }
  // The groups give the order of the sums.
  EXPECT_GT(totals[0], 32);
  EXPECT_EQ(totals, std::vector(3, totals[0]));
}

TEST_F(GpuLimits, RowsTooLongForOneLaunchStayOnTheHost) { EXPECT_TRUE(plan(4, 1e15, 1e-7).has_host_segment()); }

TEST_F(GpuLimits, NoBufferIsLargerThanTheCap) {
  gpu::Plan cut = gpu::schedule(function(), point_size, {4, 2});
  const size_t whole = gpu::Allocations(cut).total();
  gpu::cut_into_pieces(cut, 300000);
  EXPECT_LE(gpu::Allocations(cut).largest(), 300000);
  EXPECT_LE(gpu::Allocations(cut).total(), whole + 300000);
  for (const ir::Function* kernel : cut.kernel_functions()) ir::verify(*kernel);
}

}  // namespace
}  // namespace stanchion::device
