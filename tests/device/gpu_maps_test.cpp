#include <fmt/format.h>

#include "gpu_support.hpp"

namespace stanchion::device {
namespace {

class GpuMaps : public GpuTest {
 protected:
  // A regression with the slopes first in the point, and then the intercept.
  void define_regression(int64_t rows, int64_t columns) {
    add_reals({rows, columns});
    define(columns + 1,
           fmt::format(R"(
      %x = data real({0}, {1})
      %alpha = load(%p, {1})
      %j = for({1}) parallel {{ %b = load(%p, %j) %bb = mul(%b, %b) accumulate(%lp, %bb) accumulate(%g, %j, %b) }}
      %n = for({0}) parallel {{
        %s = alloc real() store(%s, %alpha)
        %k = for({1}) parallel {{ %v = load(%x, %n, %k) %w = load(%p, %k) %t = mul(%v, %w) accumulate(%s, %t) }}
        %eta = load(%s)
        %r = call real(%eta) name=squash
        accumulate(%lp, %r)
        accumulate(%g, {1}, %eta)
        %l = for({1}) parallel {{ %u = load(%x, %n, %l) %d = mul(%u, %r) accumulate(%g, %l, %d) }}
      }})",
                       rows, columns),
           "function squash { %a = parameter real() %q = fma(%a, %a, 1.0) %r = div(%a, %q) return %r }");
  }
};

TEST_F(GpuMaps, FewSlopesAreSummedInRegisters) {
  define_regression(20001, 5);
  EXPECT_LACKS(steps(), "tiles");
  expect_agreement();
}

TEST_F(GpuMaps, ManySlopesAreSummedByTilesWhateverTheBatch) {
  define_regression(2021, 70);
  EXPECT_HAS(steps(), "2021 rows in tiles");
  const Points at = points(7);
  const auto program = compile(7);
  const std::vector<Result> results = expect_agreement(*program, at);
  EXPECT_EQ(run(*program, {at[6], at[1]}), (std::vector{results[6], results[1]}));
  EXPECT_EQ(run(*compile(1), {at[5]})[0], results[5]);
}

TEST_F(GpuMaps, ALargeBatchSharesEachTileAndGetsTheSameResults) {
  define_regression(2021, 100);
  const auto plan = codegen::gpu::schedule(function(), point_size, {.chains = 32, .units = 2});
  int sharing = 0;
  for (const codegen::gpu::Kernel* kernel : plan.kernels()) {
    sharing += kernel->purpose == "2021 rows in tiles that 16 chains share";
    int64_t group_bytes = 0;
    for (const ir::Node* node : kernel->function->body->nodes) {
      if (node->op == ir::Op::Alloc && node->number == 1) group_bytes += 8 * node->args[0]->number;
    }
    EXPECT_LE(group_bytes, 32 * 1024);
  }
  EXPECT_EQ(sharing, 1);
  const Points at = points(32);
  const auto program = compile(32);
  const std::vector<Result> results = expect_agreement(*program, at);
  EXPECT_EQ(run(*program, {at[30], at[5]}), (std::vector{results[30], results[5]}));
}

TEST_F(GpuMaps, ATileMayBeTooWideToStage) {
  define_regression(4900, 150);
  EXPECT_HAS(steps(), "in tiles");
  expect_agreement(2);
}

TEST_F(GpuMaps, TilesTakeBranchesAndNestedLoops) {
  add_reals({1000, 9});
  define(27, R"(
    %x = data real(1000, 9)
    %n = for(1000) parallel {
      %r = alloc real(3)
      %c = for(3) parallel { %v = load(%x, %n, %c) %w = load(%p, %c) %t = sub(%v, %w) store(%r, %c, %t) }
      %first = load(%r, 0)
      %skip = lt(%first, 0.0)
      if(%skip) { accumulate(%lp, %first) } else {
        %k = for(9) parallel { %d = for(3) parallel {
          %u = load(%x, %n, %k) %rd = load(%r, %d) %term = mul(%u, %rd)
          %k3 = mul(%k, 3) %at = add(%k3, %d)
          accumulate(%g, %at, %term)
        } }
      }
    })");
  EXPECT_HAS(steps(), "in tiles");
  expect_agreement();
}

TEST_F(GpuMaps, ScattersByDataBecomeSegmentedSums) {
  // One very long segment, some of middling length and many short; and an index that is 0 where it is not used.
  add_ints(9000, [](int64_t n) { return n % 3 == 0 ? 1 : n % 3 == 1 ? 2 + n % 20 : 1 + n * 7 % 899; });
  add_ints(9000, [](int64_t n) { return n % 50; });
  define(900, R"(
    %first = data int(9000) %second = data int(9000) number=1
    %n = for(9000) parallel {
      %a = load(%first, %n) %i = add(%a, -1) %z = load(%p, %i)
      accumulate(%lp, %z) accumulate(%g, %i, %z) accumulate(%g, 0, 0.5)
      %b = load(%second, %n) %used = lt(0, %b) %positive = lt(0.0, %z) %both = and(%used, %positive)
      if(%both) { %j = add(%b, -1) accumulate(%g, %j, %z) }
    })");
  EXPECT_HAS(steps(), "clear scratch");
  expect_agreement();
}

TEST_F(GpuMaps, ScattersByParametersAndLargeTemporariesUseScratch) {
  add_reals({700});
  define(100, R"(
    %x = data real(700)
    %n = for(700) parallel {
      %v = load(%x, %n)
      %t = alloc real(100)
      %k = for(100) { %w = load(%p, %k) %vw = mul(%v, %w) store(%t, %k, %vw) }
      %t0 = load(%t, 0) %size = abs(%t0) %scaled = mul(%size, 99.0) %i = to_int(%scaled)
      %ti = load(%t, %i)
      accumulate(%g, %i, %ti)
    })");
  expect_agreement();
}

TEST_F(GpuMaps, LongInnerMapsAreSharedByAGroup) {
  add_reals({90});
  define(91, R"(
    %x = data real(90)
    %m = alloc real(90, 90)
    %scale = load(%p, 90)
    %j = for(90) parallel {
      %xj = load(%x, %j) %count = add(%j, 1)
      %i = for(%count) parallel { %xi = load(%p, %i) %d = sub(%xi, %xj) %e = mul(%d, %scale) store(%m, %i, %j, %e) }
      accumulate(%m, %j, %j, 2.0)
    }
    %c = for(90) parallel {
      %sum = alloc real() store(%sum, 0.0)
      %length = add(%c, 1)
      %r = for(%length) parallel {
        %v = load(%m, %r, %c) accumulate(%sum, %v) accumulate(%g, %r, %v) accumulate(%g, 90, %v)
      }
      %total = load(%sum) %square = mul(%total, %total)
      accumulate(%lp, %square) accumulate(%g, %c, %total)
    })");
  EXPECT_HAS(steps(), "90 rows, a group each");
  expect_agreement(3);
}

TEST_F(GpuMaps, LargeMapsComeOutOfBranchesAndShortLoops) {
  add_reals({3000, 20});
  define(20, R"(
    %x = data real(3000, 20)
    %first = load(%p, 0) %positive = lt(0.0, %first)
    if(%positive) {
      %k = for(2) {
        %s = alloc real() store(%s, 0.0)
        %w = load(%p, %k)
        %n = for(3000) parallel { %v = load(%x, %n, %k) %t = mul(%v, %w) accumulate(%s, %t) }
        %sum = load(%s) %before = load(%lp) %after = fma(%before, 0.5, %sum) store(%lp, %after)
      }
    } else { store(%lp, 7.0) }
    %j = for(20) parallel {
      %b = load(%p, %j)
      %m = for(3000) parallel { %u = load(%x, %m, %j) %d = mul(%u, %b) accumulate(%g, %j, %d) }
    })");
  EXPECT_HAS(steps(), "3000 rows,");
  EXPECT_HAS(steps(), "3000 rows in tiles");
  Points at = points(4);
  at[0][0] = 0.5;
  at[1][0] = -0.5;
  expect_agreement(*compile(4), at);
}

TEST_F(GpuMaps, AFailedCheckEndsOnlyItsOwnChain) {
  add_reals({500});
  define(3, R"(
    %x = data real(500)
    %a = load(%p, 0) %b = load(%p, 1) %c = load(%p, 2)
    %index = to_int(%a)
    %n = for(500) parallel {
      %v = load(%x, %n) %small = lt(%v, %b) check(%small)
      %at = add(%index, %n) %inside = lt(%at, 500) check(%inside) number=1
      %w = load(%x, %at) accumulate(%lp, %w)
    }
    %ends = lt(0.0, %c) check(%ends) number=1
    %go = alloc int() store(%go, 1)
    %turn = for(2147483647, %go) {
      accumulate(%g, 2, %c) %sum = load(%g, 2) %more = lt(%sum, 3.0) %flag = to_int(%more) store(%go, %flag)
    }
    %far = for(%index) { accumulate(%g, %far, 1.0) })");
  const auto results = expect_agreement(*compile(4), {{0, 2, 0.4}, {0, 0, 0.4}, {1e15, 2, 0.4}, {0, 2, -1}});
  EXPECT_EQ(results[1].status, ir::Status::Rejected);
  EXPECT_EQ(results[2].status, ir::Status::Fatal);
  EXPECT_EQ(results[3].status, ir::Status::Fatal);
}

TEST_F(GpuMaps, ScalarOperationsMeanWhatTheyDoInTheInterpreter) {
  const std::vector<std::string> reals = {"min(%a, %b)", "max(%a, %b)", "neg(%a)",  "sqrt(%size)", "floor(%a)",
                                          "ceil(%a)",    "trunc(%a)",   "rint(%a)", "div(%a, 3.0)"};
  const std::vector<std::string> ints = {"div(%i, %j)", "rem(%i, %j)",
                                         "div(%i, 4)",  "rem(%i, 4)",
                                         "abs(%i)",     "neg(%i)",
                                         "not(%i)",     "shl(%i, 60)",
                                         "shr(%i, 60)", "xor(%i, %j)",
                                         "and(%i, -4)", "or(%i, %j)",
                                         "to_bits(%a)", "mul(%i, 4611686018427387905)"};
  std::string body = "%a = load(%p, 0) %b = load(%p, 1) %size = abs(%a) %i = to_int(%a) %j = to_int(%b)\n";
  int count = 0;
  for (const auto& form : reals) body += fmt::format("%v{0} = {1} store(%g, {0}, %v{0})\n", count++, form);
  for (const auto& form : ints) {
    body += fmt::format("%w{0} = {1} %v{0} = to_real(%w{0}) store(%g, {0}, %v{0})\n", count++, form);
  }
  define(count, body);
  Points at = {{-7.5, 2.5}, {6.5, 0}, {9.25, -1}, {-11, -3}};
  for (auto& point : at) point.resize(count);
  expect_agreement(*compile(4), at);
}

}  // namespace
}  // namespace stanchion::device
