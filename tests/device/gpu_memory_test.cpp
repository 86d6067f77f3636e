#include <fmt/format.h>

#include <atomic>
#include <cstdlib>
#include <latch>
#include <thread>

#include "../scratch_folder.hpp"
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

// What several queues take their memory from.
struct Card {
  std::atomic<size_t> taken = 0;
  std::atomic<int> refusals = 0;
  size_t bytes = 0;
  bool tells_what_is_free = true;
};

class QueueOnCard : public QueueWithRoom {
 public:
  explicit QueueOnCard(Card& card) : QueueWithRoom({}), card_(card) {}
  ~QueueOnCard() override { card_.taken -= own_; }

  Room room() const override { return {card_.tells_what_is_free ? card_.bytes - card_.taken : kLarge, kLarge}; }
  void* allocate(size_t bytes) override {
    own_ += bytes;
    if ((card_.taken += bytes) <= card_.bytes) return nullptr;
    ++card_.refusals;
    throw OutOfMemory("the card is full");
  }
  void* allocate_pinned(size_t bytes) override { return pinned_.emplace_back(bytes).data(); }

  static constexpr size_t kLarge = 1000 * kMebibyte;

 private:
  Card& card_;
  size_t own_ = 0;
  std::vector<std::vector<char>> pinned_;
};

FoundDevice device_on(Card& card) {
  return {{.id = "opencl:0", .memory = QueueOnCard::kLarge, .float64 = true}, 1e12, [&] {
            return std::make_unique<QueueOnCard>(card);
          }};
}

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

  int chains_at_a_time(size_t free, size_t largest_buffer, int processes = 1) const {
    FoundDevice device;
    device.info.id = "opencl:0";
    device.info.memory = 100 * kMebibyte;
    QueueWithRoom queue({free * kMebibyte, largest_buffer * kMebibyte});
    return fit_plan(function(), point_size, {.chains = 12, .processes = processes}, device, queue).chains;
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
  EXPECT_EQ(chains_at_a_time(100, 3), 12);
}

TEST_F(GpuMemory, AProcessKeepsToItsShareUnlessOneChainNeedsMore) {
  EXPECT_EQ(chains_at_a_time(100, 100, 4), 8);
  EXPECT_EQ(chains_at_a_time(10, 100, 4), 4);
  EXPECT_EQ(chains_at_a_time(100, 100, 100), 1);
}

TEST_F(GpuMemory, TooLittleMemoryIsReportedWithTheAmounts) {
  EXPECT_HAS(refusal(2, 100), "needs 3 MiB on the device opencl:0, where 1 MiB are free");
  EXPECT_HAS(refusal(100, 0), "one buffer of 1 MiB, but the device opencl:0 allows 0 MiB");
  setenv(kLimit, "much", 1);
  EXPECT_HAS(refusal(100, 100), "must be a whole number");
}

TEST_F(GpuMemory, MemoryThatTurnsOutToBeTakenIsDoneWithout) {
  Card card{.bytes = 6 * kMebibyte, .tells_what_is_free = false};
  EXPECT_EQ(load_plan(function(), point_size, {.chains = 12}, device_on(card))->plan.chains, 2);
  card.bytes = kMebibyte;
  try {
    load_plan(function(), point_size, {.chains = 12}, device_on(card));
    ADD_FAILURE();
  } catch (const Error& error) {
    EXPECT_HAS(error.what(), "needs 3 MiB on the device opencl:0, and other programs leave it less: the card is full");
  }
}

TEST_F(GpuMemory, ProcessesThatStartTogetherTakeTurns) {
  const ScratchFolder folder;
  const std::string before = environment("STANCHION_CACHE_DIR").value_or("");
  setenv("STANCHION_CACHE_DIR", folder.path.c_str(), 1);
  Card card{.bytes = 5 * kMebibyte};
  std::array<std::unique_ptr<LoadedPlan>, 4> loaded;
  std::latch start(loaded.size());
  std::vector<std::jthread> threads;
  for (std::unique_ptr<LoadedPlan>& own : loaded) {
    threads.emplace_back([&] {
      start.arrive_and_wait();
      try {
        own = load_plan(function(), point_size, {.chains = 1, .processes = 4}, device_on(card));
      } catch (const Error& error) {
        EXPECT_HAS(error.what(), "are free; use fewer processes at a time");
      }
    });
  }
  threads.clear();
  setenv("STANCHION_CACHE_DIR", before.c_str(), 1);
  EXPECT_EQ(std::count(loaded.begin(), loaded.end(), nullptr), 2);
  EXPECT_EQ(card.refusals, 0);
}

TEST_F(GpuMemory, ChainsInTurnGiveTheSameResults) {
  const Points at = points(5);
  const std::vector<Result> together = run(*compile(5), at);
  setenv(kLimit, "5", 1);
  EXPECT_EQ(expect_agreement(*compile(5), at), together);
}

}  // namespace
}  // namespace stanchion::device
