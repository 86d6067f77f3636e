#include "ir/interpreter.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "base/error.hpp"
#include "ir/text.hpp"
#include "ir/verifier.hpp"

namespace stanchion::ir {
namespace {

class Interpreter : public testing::Test {
 protected:
  Status run(const std::string& body, std::vector<void*> arguments = {}, const std::string& others = "") {
    add_core_routines(host);
    module.host = &host;
    parse(others + "function f {" + body + "}", module);
    verify(module.function("f"));
    environment.print = [&](std::string_view line) { printed += std::string(line) + ";"; };
    return interpret(module.function("f"))->instantiate()->run(arguments, environment);
  }

  HostFunctions host;
  Module module;
  Environment environment;
  std::string printed;
};

int64_t integer_op(Op op, int64_t a, int64_t b) {
  Constant args[] = {{a}, {b}};
  return evaluate(op, Type::Int, args).integer;
}

TEST(Evaluate, IntegersWrapAndNeverTrap) {
  EXPECT_EQ(integer_op(Op::Add, INT64_MAX, 1), INT64_MIN);
  EXPECT_EQ(integer_op(Op::Div, INT64_MIN, -1), INT64_MIN);
  EXPECT_EQ(integer_op(Op::Div, -7, 2), -3);
  EXPECT_EQ(integer_op(Op::Div, 7, 0), 0);
  EXPECT_EQ(integer_op(Op::Rem, -7, 2), -1);
  EXPECT_EQ(integer_op(Op::Shr, -1, 60), 15);
}

TEST(Evaluate, OnlyNeHoldsForNaN) {
  Constant args[] = {{.real = NAN}, {.real = 1}};
  for (Op op : {Op::Lt, Op::Le, Op::Eq, Op::Ne}) EXPECT_EQ(evaluate(op, Type::Real, args).integer, op == Op::Ne);
  EXPECT_EQ(evaluate(Op::Min, Type::Real, args).real, 1);
}

TEST_F(Interpreter, FollowsOffsetAndOrder) {
  int32_t x[] = {9, 1, 2, 3, 4, 5, 6};
  run("%a = argument int(2, 3) offset=1 order=[1, 0] accumulate(%a, 1, 0, 10) print(%a)", {x});
  EXPECT_EQ(printed, "[[1,2,3],[14,5,6]];");
  EXPECT_EQ(x[4], 14);
}

TEST_F(Interpreter, GrowsAStackUntilTheFlagClears) {
  run(R"(%s = resizable real() number=1  %go = alloc int()  store(%go, 4294967296)
         %i = for(1000, %go) {
           %n = add(%i, 1)  resize(%s, %n)  %x = to_real(%n)  %y = div(1.0, %x)  store(%s, %i, %y)
           %more = lt(%n, 3)  %m = to_int(%more)  store(%go, %m)
         }
         %d = dim(%s)  print(%d, %s) text=["n=", " "])");
  EXPECT_EQ(printed, "n=3 [1,0.5,0.333333];");
}

TEST_F(Interpreter, StopsAtTheFirstFailedCheck) {
  EXPECT_EQ(run(R"(%i = for(5) { %ok = lt(%i, 2) check(%ok, %i) text=["i is ", "!"] print(%i) })"), Status::Rejected);
  EXPECT_EQ(environment.message, "i is 2!");
  EXPECT_EQ(printed, "0;1;");
  EXPECT_EQ(run("check(false) number=1"), Status::Fatal);
}

TEST_F(Interpreter, ThrowsForAnIndexOutOfRange) {
  EXPECT_THROW(run("%a = alloc real(2, 3) store(%a, 2, 0, 1.0)"), InternalError);
  EXPECT_THROW(run("%a = alloc real(2) %x = load(%a, -1)"), InternalError);
}

TEST_F(Interpreter, CallsFunctionsAndTheHost) {
  host.scalars["minus"] = [](const double* x) { return x[0] - x[1]; };
  run("%a = call real(2.0, 3.0) name=g  %b = host_call(%a, 1.0) name=minus  print(%b)", {},
      "function g { %x = parameter real()  %y = parameter real() number=1  %z = fma(%x, %y, %x)  return %z }");
  EXPECT_EQ(printed, "7;");
}

TEST_F(Interpreter, RoutinesSeeNarrowIntsAndCallBack) {
  host.routines["apply"] = [](RoutineCall& call) {
    void* arguments[] = {call.operands[0].data, call.operands[1].data};
    return call.callee(0).run(arguments, call.environment);
  };
  environment.receive = [&](std::span<const Operand> operands) { printed += format_message({}, operands); };
  run("%n = alloc int()  store(%n, 5)  routine(%n, -7) number=1 name=apply text=[g]  routine(%n) name=export", {},
      "function g { %a = argument int()  %b = argument int() number=1  %x = load(%b)  accumulate(%a, %x) }");
  EXPECT_EQ(printed, "-2");
}

}  // namespace
}  // namespace stanchion::ir
