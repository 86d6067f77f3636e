#include <malloc.h>

#include <thread>

#include "base/error.hpp"
#include "codegen/cpu/memory_plan.hpp"
#include "cpu_fixture.hpp"

namespace {
thread_local size_t operator_new_calls = 0;
}

void* operator new(size_t bytes) {
  ++operator_new_calls;
  if (void* memory = std::malloc(bytes ? bytes : 1)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }

namespace stanchion::device {
namespace {

// Changes with any use of new, and with any growth of the C heap.
size_t allocations() { return operator_new_calls + mallinfo2().uordblks + mallinfo2().hblkhd; }

using ir::Status;

class CpuProgram : public CpuTest {
 protected:
  Status check(const std::string& body, int n = 20, const std::string& others = "") {
    const ir::Function& function = define(body, n, others);
    compare(function, {.quick = true});
    return compare(function);
  }

  int cached_files() const { return std::distance(std::filesystem::directory_iterator(cache.path), {}); }
};

constexpr char kGrowing[] = R"(
    %stack = resizable real() number=1
    %i = for(%n) {
      %length = add(%i, 1)  resize(%stack, %length)  %y = load(%x, %i)  store(%stack, %i, %y)
      %square = alloc real(%length, %length)  store(%square, %i, 0, %y)  %z = load(%square, %i, 0)
      accumulate(%out, 0, %z)
    }
    %size = dim(%stack)
    %j = for(%size) parallel { %s = load(%stack, %j)  accumulate(%out, %j, %s) })";

TEST_F(CpuProgram, RunsARecurrence) {
  check(R"(store(%out, 0, 1.0)
           %i = for(N) { %a = load(%out, %i)  %b = load(%x, %i)  %c = fma(%a, 0.5, %b)  %j = add(%i, 1)
                         %low = lt(%c, 0.0)  if(%low) { store(%out, %j, 0.0) } else { store(%out, %j, %c) } })");
}

TEST_F(CpuProgram, GrowsBuffers) { check(kGrowing, 300); }

TEST_F(CpuProgram, ASecondRunAllocatesNothing) {
  host.routines["nothing"] = [](ir::RoutineCall&) { return Status::Ok; };
  const auto program = compile_for_cpu(define(std::string(kGrowing) + " routine(%stack, %n) name=nothing", 300));
  const auto instance = program->instantiate();
  std::vector<double> out(kOutputs);
  void* arguments[] = {x.data(), out.data(), count};
  ir::Environment environment;
  ASSERT_EQ(instance->run(arguments, environment), Status::Ok);
  const size_t before = allocations();
  EXPECT_EQ(instance->run(arguments, environment), Status::Ok);
  EXPECT_EQ(allocations(), before);
}

TEST_F(CpuProgram, AnImpossibleAllocationIsFatal) {
  for (const std::string length : {"%huge", "2000000000"}) {
    const auto program = compile_for_cpu(define("%huge = mul(%n, 100000000)  %a = alloc real(" + length + ", " +
                                                    length + ", " + length + ")  store(%a, 5, 5, 5, 1.0)",
                                                20));
    EXPECT_EQ(run(*program->instantiate()).status, Status::Fatal);
  }
}

TEST_F(CpuProgram, BuffersShareTheArenaOnlyWhenTheyMay) {
  const auto& function = define(R"(
      %a = alloc real(N)  %b = alloc real(N)  %c = alloc real(N)  %d = alloc real(N)
      %i = for(N) parallel { %p = load(%x, %i)  store(%a, %i, %p) }
      %round = for(3) {
        %j = for(N) parallel { %q = load(%a, %j)  %q2 = mul(%q, 2.0)  store(%b, %j, %q2) }
        %k = for(N) parallel { %r = load(%b, %k)  %r2 = add(%r, 1.0)  store(%c, %k, %r2) }
      }
      %l = for(N) parallel { %s = load(%c, %l)  store(%d, %l, %s) }
      %o = for(N) parallel { %t = load(%d, %o)  store(%out, %o, %t) })",
                                1000);
  EXPECT_EQ(codegen::cpu::plan_memory(function, {}).region_offsets.size(), 3u);
  compare(function);
}

TEST_F(CpuProgram, PrintsAndDraws) {
  check(R"(%u = random()  %z = random() number=1  %wide = shl(%n, 40)  %yes = lt(0, %n)
           print(%u, %z, %n, %wide, %yes, %g) text=["a", " ", " ", " ", " ", " "])");
}

TEST_F(CpuProgram, NothingIsPrintedAfterAFailedCheck) {
  EXPECT_EQ(check("%i = for(5) { %ok = lt(%i, 2)  check(%ok)  print(%i) }"), Status::Rejected);
  EXPECT_EQ(check("%ok = lt(%n, 2)  check(%ok) number=1  %y = load(%x, 1000000000000)  store(%out, 0, %y)"),
            Status::Fatal);
}

constexpr char kRecursion[] =
    "%k = alloc int()  store(%k, %n)  routine(%k) name=apply number=1 text=[\"down\"]  print(%k)";
constexpr char kDown[] = R"(function down { %k = argument int()  %old = load(%k)  %more = lt(-3, %old)
                              if(%more) { accumulate(%k, -1)  routine(%k) name=apply number=1 text=["down"] } })";

Status apply(ir::RoutineCall& call) {
  void* arguments[] = {call.operands[0].data};
  return call.callee(0).run(arguments, call.environment);
}

TEST_F(CpuProgram, RoutinesCallBackFromManyThreads) {
  host.routines["apply"] = apply;
  check(kRecursion, 20, kDown);
  const auto program = compile_for_cpu(module->function("f"));
  std::vector<std::jthread> threads;
  for (int k = 0; k < 4; ++k) threads.emplace_back([&] { EXPECT_EQ(run(*program->instantiate()).printed, "-3;"); });
}

TEST_F(CpuProgram, PassesOnARoutinesFailure) {
  host.routines["refuse"] = [](ir::RoutineCall&) { return Status::Rejected; };
  EXPECT_EQ(check("routine() name=refuse  print(1)"), Status::Rejected);
  host.routines["throw"] = [](ir::RoutineCall&) -> Status { throw Error("the disk is full"); };
  const auto program = compile_for_cpu(define("routine() name=throw", 1));
  EXPECT_THROW(run(*program->instantiate()), Error);
}

TEST_F(CpuProgram, ReusesCodeOnlyForDataWithTheSameFacts) {
  const auto check_with = [&](std::vector<int32_t> values) {
    define("", 0);
    module->add_data({"d", ir::Type::Int, {2}, values});
    ir::parse(R"(function f { %out = argument real(2) number=1  %d = data int(2) number=4
                   %i = for(2) { %a = load(%d, %i)  %b = mul(%a, %a)  %c = div(%b, 3)  %e = rem(%a, 7)  %s = add(%c, %e)
                                 %r = to_real(%s)  store(%out, %i, %r) } })",
              *module);
    compare(module->function("f"));
    return cached_files();
  };
  EXPECT_EQ(check_with({1, 20}), 1);
  EXPECT_EQ(check_with({30, 2}), 1);
  EXPECT_EQ(check_with({-30, 2}), 2);
  EXPECT_EQ(check_with({1, 2000000}), 3);
}

TEST_F(CpuProgram, RefusesAnUnknownInstructionSet) {
  setenv("STANCHION_CPU", "avx9", 1);
  EXPECT_THROW(compile_for_cpu(define("", 1)), Error);
}

}  // namespace
}  // namespace stanchion::device
