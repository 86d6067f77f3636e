#include <fmt/format.h>

#include <cstdlib>

#include "base/error.hpp"
#include "codegen/gpu/memory.hpp"
#include "device/fitting.hpp"
#include "gpu_support.hpp"

namespace stanchion::device {
namespace {

namespace gpu = codegen::gpu;

constexpr size_t kMebibyte = size_t{1} << 20;
constexpr const char* kLimit = "STANCHION_DEVICE_MIB";

class QueueWithRoom : public Queue {
 public:
  explicit QueueWithRoom(Room room) : room_(room) {}
  Room room() const override { return room_; }
  int units() const override { return 1; }
  void* allocate(size_t) override { return nullptr; }
  void* allocate_pinned(size_t) override { return nullptr; }
  std::string prepare(const gpu::Plan&, std::span<void* const>) override { return {}; }
  void upload(void*, const void*, size_t) override {}
  void download(void*, void*, size_t) override {}
  void clear(void*, size_t) override {}
  void launch(const gpu::Kernel&, int) override {}
  void dense(const gpu::Dense&, int) override {}
  void wait() override {}

 private:
  Room room_;
};

// Five arrays of 1 MiB, each made from the one before.
class GpuMemory : public GpuTest {
 protected:
  GpuMemory() {
    std::string body = R"(%a = load(%p, 0) %t0 = alloc real(131072)
                          %n = for(131072) parallel { %r = to_real(%n) %v = mul(%r, %a) store(%t0, %n, %v) })";
    for (int k = 1; k < 5; ++k) {
      body += fmt::format(R"( %t{0} = alloc real(131072) %n{0} = for(131072) parallel {{
                              %m{0} = sub(131071, %n{0}) %v{0} = load(%t{1}, %m{0}) %w{0} = add(%v{0}, %a)
                              store(%t{0}, %n{0}, %w{0}) }})",
                          k, k - 1);
    }
    define(1, body + "%i = for(131072) parallel { %u = load(%t4, %i) accumulate(%lp, %u) }");
  }
  ~GpuMemory() override { unsetenv(kLimit); }

  int chains_at_a_time(size_t free, size_t largest_buffer, double flops = 1e12) const {
    FoundDevice device;
    device.info.id = "opencl:0";
    device.flops = flops;
    return fit_plan(function(), point_size, {.chains = 12}, device,
                    QueueWithRoom({free * kMebibyte, largest_buffer * kMebibyte}))
        .chains;
  }

  std::string refusal(size_t free, size_t largest_buffer) const {
    try {
      chains_at_a_time(free, largest_buffer);
    } catch (const Error& error) {
      return error.what();
    }
    return "";
  }
};

TEST_F(GpuMemory, TemporariesShareMemoryByLifetime) {
  EXPECT_EQ(gpu::Allocations(gpu::schedule(function(), point_size, {})).total() / kMebibyte, 2);
}

TEST_F(GpuMemory, FewerChainsRunTogetherIfAllDoNotFit) {
  EXPECT_EQ(chains_at_a_time(100, 100), 12);
  EXPECT_EQ(chains_at_a_time(20, 100), 8);
  EXPECT_EQ(chains_at_a_time(100, 3), 2);
  EXPECT_EQ(chains_at_a_time(100, 100, 1e3), 1);
}

TEST_F(GpuMemory, TooLittleMemoryIsReportedWithTheAmounts) {
  EXPECT_HAS(refusal(2, 100), "needs 3 MiB on the device opencl:0, where 1 MiB are free");
  EXPECT_HAS(refusal(100, 0), "one buffer of 1 MiB, but the device opencl:0 allows 0 MiB");
  setenv(kLimit, "much", 1);
  EXPECT_HAS(refusal(100, 100), "must be a whole number");
}

TEST_F(GpuMemory, ChainsInTurnGiveTheSameResults) {
  const Points at = points(5);
  const std::vector<Result> together = run(*compile(5), at);
  setenv(kLimit, "5", 1);
  EXPECT_EQ(expect_agreement(*compile(5), at), together);
}

}  // namespace
}  // namespace stanchion::device
