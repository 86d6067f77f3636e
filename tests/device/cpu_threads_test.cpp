#include "codegen/cpu/schedule.hpp"
#include "cpu_fixture.hpp"

namespace stanchion::device {
namespace {

class CpuThreads : public CpuTest {
 protected:
  // Checks the function against the interpreter, and that every number of threads gives the same bits.
  ir::Status check(const std::string& body, int n, size_t split_loops = 1) {
    const ir::Function& function = define(body, n);
    EXPECT_EQ(make_schedule(function, codegen::cpu::host_instruction_set()).split_loops.size(), split_loops);
    const Result alone = run(*compile_for_cpu(function)->instantiate());
    for (const int threads : {2, 5}) {
      const auto program = compile_for_cpu(function, {.threads = threads});
      const auto instance = program->instantiate();
      for (int repeat = 0; repeat < 20; ++repeat) {
        const Result shared = run(*instance);
        EXPECT_EQ(shared.status, alone.status);
        EXPECT_TRUE(alone.status != ir::Status::Ok || shared.out == alone.out);
      }
    }
    return compare(function, {.threads = 3});
  }
};

constexpr char kWork[] = "%x0 = load(%x, %i)  %x1 = abs(%x0)  %x2 = sqrt(%x1)  %x3 = div(%x2, 1.1)  %v = div(%x3, 0.9)";

TEST_F(CpuThreads, SumsAndScatters) {
  for (const int n : {100003, 131072}) {
    check(std::string(R"(%groups = alloc real(300)  %a = for(300) { store(%groups, %a, 1.0) }  %own = alloc real(N)
                         %total = alloc real()  store(%total, 2.0)  %hits = alloc int()  store(%hits, 0)
                         %scale = to_real(%n)  %yes = lt(0, %n)
                         %i = for(N) parallel { )") +
              kWork + R"(
                           %j = load(%h, %i)  %w = div(%v, %scale)  store(%own, %i, %w)  accumulate(%hits, %j)
                           if(%yes) { accumulate(%total, %w) }
                           %large = lt(0.5, %v)  if(%large) { accumulate(%groups, %j, %w) } }
                         %b = for(300) { %p = load(%groups, %b)  %far = mul(%b, 333)  %q = load(%own, %far)
                                         %r = add(%p, %q)  store(%out, %b, %r) }
                         %t = load(%total)  store(%out, 300, %t)  %c = load(%hits)  %d = to_real(%c)  store(%out, 301, %d))",
          n);
  }
}

TEST_F(CpuThreads, EachThreadHasItsOwnLocals) {
  check(std::string("%round = for(9) parallel { %local = alloc real(N)  %r = to_real(%round)  %i = for(N) parallel {") +
            kWork + R"( %w = mul(%v, %r)  store(%local, %i, %w) }
              %k = for(N) parallel { %y = load(%local, %k)
                                     accumulate(%local, %k, %y)  accumulate(%out, %round, %y) } })",
        20000);
}

TEST_F(CpuThreads, ReportsAFailureInAnyBlock) {
  const std::string loop = std::string("%own = alloc real(N)  %i = for(N) parallel {") + kWork +
                           "store(%own, %i, %v)  %ok = ne(%i, 77777)  check(%ok)";
  EXPECT_EQ(check(loop + "}", 100003), ir::Status::Rejected);
  EXPECT_EQ(check(loop + " number=1 }", 100003), ir::Status::Fatal);
}

TEST_F(CpuThreads, LeavesAShortLoopWhole) {
  check(std::string("%i = for(N) parallel {") + kWork + "accumulate(%out, 0, %v) }", 1000, 0);
}

}  // namespace
}  // namespace stanchion::device
