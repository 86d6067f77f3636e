#include "codegen/cpu/schedule.hpp"
#include "cpu_fixture.hpp"

namespace stanchion::device {
namespace {

class CpuVector : public CpuTest, public testing::WithParamInterface<const char*> {
 protected:
  CpuVector() { setenv("STANCHION_CPU", GetParam(), 1); }

  // Puts the body in a loop over %i, at lengths that leave every kind of tail.
  void check_loop(const std::string& before, const std::string& body, const std::string& after = "",
                  const std::string& others = "") {
    // Without enough arithmetic, a loop that scatters is rightly left scalar.
    std::string work = " %w0 = load(%x, %i)";
    for (int k = 1; k <= 16; ++k) work += " %w" + std::to_string(k) + " = div(%w" + std::to_string(k - 1) + ", 1.01)";
    for (const std::string length : {"N", "%n"}) {
      for (const int n : {0, 3, 8, 21, 1003}) {
        if (length == "%n" && (n == 3 || n == 8)) continue;
        SCOPED_TRACE(length + " = " + std::to_string(n));
        const auto& function =
            define(before + " %i = for(" + length + ") parallel {" + work + " %v = neg(%w16) " + body + "}" + after, n,
                   others);
        if (n == 1003 && length == "N") {
          EXPECT_FALSE(make_schedule(function, codegen::cpu::host_instruction_set()).vector_loops.empty());
        }
        status = compare(function);
      }
    }
  }

  ir::Status status = ir::Status::Ok;  // At the greatest length.
};

INSTANTIATE_TEST_SUITE_P(, CpuVector, testing::Values("avx512", "avx2", "sse2"),
                         [](const auto& info) { return std::string(info.param); });

TEST_P(CpuVector, StoresAndAddsInPlace) {
  check_loop("", "store(%out, %i, %v)");
  check_loop("", "accumulate(%out, %i, %v)");
  check_loop("", "%old = load(%out, %i)  %new = fma(%old, 3.0, %v)  store(%out, %i, %new)");
  check_loop("", "store(%out, %i, %v)  accumulate(%out, %i, %v)");
}

TEST_P(CpuVector, SumsOverRowsAndColumns) {
  check_loop("%hits = alloc int()  store(%hits, 4294967296)",
             R"(%eta = alloc real()  store(%eta, %v)
                %k = for(5) { %a = load(%m, %i, %k)  %b = to_real(%k)  %ab = mul(%a, %b)  accumulate(%eta, %ab) }
                %e = load(%eta)  accumulate(%out, 7, %e)  accumulate(%hits, %i)
                %l = for(5) { %c = load(%m, %i, %l)  %ce = mul(%c, %e)  accumulate(%out, %l, %ce) })",
             "%total = load(%hits)  %r = to_real(%total)  store(%out, 9, %r)");
}

TEST_P(CpuVector, GathersAndScattersWithConflicts) {
  for (const std::string index : {"%g", "%h", "%sorted"}) {
    check_loop("%table = alloc real(300)  %t = for(300) { %r = to_real(%t)  store(%table, %t, %r) }",
               "%j = load(" + index + ", %i)  %a = load(%table, %j)  %b = mul(%a, %v)  accumulate(%out, %j, %b)");
  }
}

TEST_P(CpuVector, UsesSmallTables) {
  for (const std::string size : {"5", "43"}) {
    check_loop("%table = alloc real(" + size + ")  %sums = alloc real(" + size + ")  %t = for(" + size +
                   ") { %r = to_real(%t)  store(%table, %t, %r)  store(%sums, %t, 1.0) }",
               "%raw = load(%h, %i)  %j = rem(%raw, " + size +
                   ")  %a = load(%table, %j)  %b = mul(%a, %v)  accumulate(%sums, %j, %b)",
               "%u = for(" + size + ") { %s = load(%sums, %u)  store(%out, %u, %s) }");
  }
}

TEST_P(CpuVector, FollowsStridesAndOrder) {
  check_loop("%a = alloc real(3, N)  %b = alloc real(3, N) order=[1, 0]",
             R"(%last = sub(%n, 1)  %back = sub(%last, %i)  %y = load(%x, %back)  %twice = mul(%i, 2)
                store(%a, 1, %i, %v)  store(%b, 2, %i, %y)  accumulate(%out, %twice, %y))",
             "%j = for(N) { %p = load(%a, 1, %j)  %q = load(%b, 2, %j)  %d = sub(%p, %q)  accumulate(%out, %j, %d) }");
}

TEST_P(CpuVector, RunsBackwards) {
  const std::string back = "%last = sub(%n, 1)  %back = sub(%last, %i)  %positive = lt(0.0, %v)";
  check_loop("", back + "accumulate(%out, %back, %v)");
  check_loop("", back + "if(%positive) { %y = load(%x, %back)  store(%out, %back, %y) }");
}

TEST_P(CpuVector, JoinsASplitIndex) {
  for (const std::string order : {"[0, 1]", "[1, 0]"}) {
    check_loop("%a = alloc real(7, 150) order=" + order + " %p = for(7) { %q = for(150) { store(%a, %p, %q, 0.0) } }",
               "%row = rem(%i, 7)  %column = div(%i, 7)  accumulate(%a, %row, %column, %v)",
               R"(%r = for(7) { %s = for(150) { %y = load(%a, %r, %s)  %t = mul(%r, 150)  %u = add(%t, %s)
                                                store(%out, %u, %y) } })");
  }
}

TEST_P(CpuVector, LocalsMayDifferInSize) {
  check_loop("", R"(%j = load(%g, %i)  %rows = add(%j, 1)  %a = alloc real(%rows, 2)  %same = alloc real(%rows, 2)
                    store(%same, 0, 1, 3.0)
                    %k = for(%rows) { %y = load(%m, %i, %k)  store(%a, %k, 0, %v)  store(%a, %k, 1, %y) }
                    %p = load(%a, %j, 1)  %q = load(%a, 0, 0)  %r = load(%same, 0, 1)  %s = fma(%p, %q, %r)
                    store(%out, %i, %s))");
}

TEST_P(CpuVector, InactiveLanesDoNothing) {
  check_loop("", R"(%positive = lt(0.0, %v)  %far = select(%positive, %i, 1000000000000)  %root = sqrt(%v)
                    %j = load(%g, %i)
                    if(%positive) {
                      check(%positive)  check(%positive) number=1
                      %y = load(%x, %far)  accumulate(%out, 0, %root)  accumulate(%out, %j, %y)
                      %large = lt(0.5, %v)
                      if(%large) { accumulate(%out, 5, %root) } else { accumulate(%out, 6, 1.0) }
                    } else { accumulate(%out, 7, %v) }
                    %never = lt(2.0, %v)
                    if(%never) { %z = load(%x, 1000000000000)  accumulate(%out, 1000000000000, %z) })");
  EXPECT_EQ(status, ir::Status::Ok);
  check_loop("", R"(%later = lt(0, %i)  %before = add(%i, -1)
                    if(%later) { %y = load(%x, %before)  store(%out, %before, %y) }
                    %third = eq(%i, 2)  if(%third) { store(%out, 5000, %v) })");
}

TEST_P(CpuVector, EachLaneHasItsOwnLocals) {
  check_loop("", R"(%a = alloc real(40)  %same = alloc int()  store(%same, 0)  %j = load(%g, %i)
                    %k = for(40) { %r = to_real(%k)  store(%a, %k, %r)  accumulate(%same, 1) }
                    store(%a, %j, %v)  accumulate(%a, %j, 0.5)
                    %low = lt(%j, 2)  if(%low) { store(%a, 3, 7.0)  accumulate(%a, 1, %v)  store(%a, %j, 2.0) }
                    %s = load(%same)  %top = add(%s, -37)  %p = load(%a, %top)  %other = sub(4, %j)  %q = load(%a, %other)
                    %pq = add(%p, %q)  store(%out, %i, %pq))");
}

TEST_P(CpuVector, InnerLoopsEndInEachLane) {
  check_loop("", R"(%j = load(%g, %i)  %y = alloc real()  %start = abs(%v)  store(%y, %start)
                    %k = for(%j) { %a = load(%m, %i, %k)  accumulate(%out, %k, %a) }
                    %go = alloc int()  store(%go, 1)
                    %step = for(2147483647, %go) {
                      %old = load(%y)  %new = fma(%old, 2.0, 0.01)  store(%y, %new)  accumulate(%out, 9, %new)
                      %more = lt(%new, 3.0)  %flag = to_int(%more)  store(%go, %flag)
                    })");
}

TEST_P(CpuVector, ReportsAFailureInAnyLane) {
  check_loop("", "%last = add(%n, -1)  %ok = lt(%i, %last)  check(%ok)  store(%out, %i, %v)");
  EXPECT_EQ(status, ir::Status::Rejected);
  check_loop("", "%ok = ne(%i, 13)  check(%ok) number=1  store(%out, %i, %v)");
  EXPECT_EQ(status, ir::Status::Fatal);
  check_loop("",
             "%ok = ne(%i, 13)  check(%ok)  %go = alloc int()  %stuck = eq(%i, 13)  %flag = to_int(%stuck)"
             "store(%go, %flag)  %k = for(2147483647, %go) { accumulate(%out, 0, %v) }");
  EXPECT_EQ(status, ir::Status::Rejected);
}

TEST_P(CpuVector, AMaskedLoadStaysBeforeAStore) {
  check_loop("%own = alloc real(N)  %f = for(N) { store(%own, %f, 1.0) }",
             R"(%some = lt(%v, 0.3)
                if(%some) { %old = load(%own, %i)  store(%own, %i, %v)  %j = load(%h, %i)  accumulate(%out, %j, %old) })",
             "%e = for(N) { %kept = load(%own, %e)  accumulate(%out, %e, %kept) }");
}

TEST_P(CpuVector, CallsFunctions) {
  const std::string functions = R"(
      function halve { %a = parameter real()  %limit = parameter real() number=1
        %y = alloc real()  store(%y, %a)  %go = alloc int()  store(%go, 1)
        %k = for(50, %go) { %old = load(%y)  %new = mul(%old, 0.5)  store(%y, %new)
                            %more = lt(%limit, %new)  %flag = to_int(%more)  store(%go, %flag) }
        %r = load(%y)  return %r }
      function power { %a = parameter real()  %p = parameter int() number=1  %y = alloc real()  store(%y, 1.0)
        %more = lt(0, %p)
        if(%more) { %q = add(%p, -1)  %rest = call real(%a, %q) name=power  %z = mul(%rest, %a)  store(%y, %z) }
        %r = load(%y)  return %r })";
  check_loop("", R"(%a = call real(%v, 0.01) name=halve  %j = load(%g, %i)  %b = call real(%a, %j) name=power
                    %c = call real(3.0, 0.1) name=halve  %bc = add(%b, %c)  accumulate(%out, %i, %bc)
                    %rare = lt(0.7, %v)
                    if(%rare) { %d = host_call(%v, %c) name=hypot  accumulate(%out, %i, %d) })",
             "", functions);
}

TEST_P(CpuVector, ComputesEveryOp) {
  std::string body = R"(%j = load(%g, %i)  %k = load(%h, %i)  %a = sub(%k, 150)  %b = sub(%j, 2)  %big = shl(%a, 40)
                        %u = mul(%v, 9.0)  %y = load(%m, %i, 1)  %t = lt(%u, %y)  %f = le(%a, %b)
                        %sum = alloc real()  store(%sum, 0.0))";
  int count = 0;
  const auto add = [&](const std::string& expression, int conversions) {
    const auto name = [&] { return "%e" + std::to_string(count); };
    body += (++count, " " + name() + " = " + expression);
    for (int step = conversions; step > 0; --step) {
      const std::string previous = name();
      body += (++count, " " + name() + (step == 2 ? " = to_int(" : " = to_real(") + previous + ")");
    }
    body += " %s" + name().substr(1) + " = mul(" + name() + ", " + std::to_string(count) + ".5) accumulate(%sum, %s" +
            name().substr(1) + ")";
  };
  for (const std::string op : {"add", "sub", "mul", "div", "min", "max"}) add(op + "(%u, %y)", 0);
  for (const std::string op : {"neg", "abs", "floor", "ceil", "trunc", "rint"}) add(op + "(%u)", 0);
  for (const std::string op : {"add", "sub", "mul", "div", "rem", "min", "max", "and", "or", "xor"})
    add(op + "(%a, %b)", 1);
  for (const std::string op : {"lt", "le", "eq", "ne"}) add(op + "(%u, %y)", 2), add(op + "(%a, %b)", 2);
  for (const char* text : {"and(%t, %f)", "or(%t, %f)", "xor(%t, %f)", "not(%t)"}) add(text, 2);
  for (const char* text : {"neg(%a)", "abs(%a)", "not(%a)", "div(%a, 7)", "rem(%a, 7)", "div(%k, 7)", "shr(%big, 50)",
                           "rem(%big, %b)", "to_int(%u)", "select(%t, %a, %b)"}) {
    add(text, 1);
  }
  check_loop("", body + R"( %q = div(%big, %b)  %bits = to_bits(%y)  %flipped = xor(%bits, %q)  %z = from_bits(%flipped)
                            %small = abs(%z)  %safe = lt(%small, 100.0)  %kept = select(%safe, %z, 0.0)
                            %all = load(%sum)  %result = add(%all, %kept)  store(%out, %i, %result))");
}

TEST_P(CpuVector, PrefersTheLongLoopOfANest) {
  const auto& function = define(R"(%i = for(N) parallel { %k = for(3) parallel {
                                     %a = load(%m, %i, %k)  %b = mul(%a, %a)  accumulate(%out, 0, %b) } })",
                                10000);
  const auto schedule = make_schedule(function, codegen::cpu::host_instruction_set());
  ASSERT_EQ(schedule.vector_loops.size(), 1u);
  EXPECT_EQ(schedule.vector_loops.begin()->first->parent, function.body);
  compare(function);
}

TEST_P(CpuVector, StreamsALargeMatrix) {
  compare(define(R"(%sums = alloc real(5)  %c = for(5) { store(%sums, %c, 0.0) }
                    %i = for(N) parallel { %y = load(%x, %i)
                      %k = for(5) { %a = load(%m, %i, %k)  %b = mul(%a, %y)  accumulate(%sums, %k, %b) } }
                    %d = for(5) { %s = load(%sums, %d)  store(%out, %d, %s) })",
                 30011));
}

}  // namespace
}  // namespace stanchion::device
