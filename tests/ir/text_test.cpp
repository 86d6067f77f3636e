#include "ir/text.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"
#include "ir/verifier.hpp"

namespace stanchion::ir {
namespace {

constexpr std::string_view kCanonical = R"(function "f" {
  %0 = argument real(4, 2) number=1 offset=3 name="a \"b\"\n\\" order=[1, 0]
  %1 = for(4) parallel {
    %2 = load(%0, %1, 1)
    %3 = lt(%2, 0.1)
    check(%3, %2) number=1 text=["x is ", ""]
    if(%3) {
      %4 = call real(%2) name="g"
      store(%0, %1, 0, %4)
    } else {
      print(-0.0, 5e-324, 1e+22, 3.0, -inf, nan, nan_fff8000000000001, -9223372036854775808, true)
    }
    if(false) {
    }
  }
}
function "g" {
  %0 = parameter real()
  return %0
}
)";

TEST(Text, RoundTrips) {
  Module module;
  parse(kCanonical, module);
  verify(module.function("f"));
  verify(module.function("g"));
  EXPECT_EQ(to_string_with_callees(module.function("f")), kCanonical);
}

TEST(Text, RenumbersLabelsAndDropsComments) {
  Module module;
  parse("function g { %x = parameter real() // why\n return %x }", module);
  EXPECT_TRUE(kCanonical.ends_with(to_string(module.function("g"))));
}

TEST(Text, InfersRanges) {
  Module module;
  parse("function f { %i = for(4) { %j = add(%i, 2) } }", module);
  Range range = module.function("f").body->nodes[0]->blocks[0]->nodes[0]->range;
  EXPECT_EQ(range.low, 2);
  EXPECT_EQ(range.high, 5);
}

TEST(Text, RefusesBadText) {
  for (const char* text : {"f", "function f {", "function f { print(%x) }", "function f { jump() }",
                           "function f { %a = alloc(3) }", "function f { %a = add(1) }", "function \"f\\",
                           "function f { print(1x) }", "function f { %d = data real() }", "function f { print("}) {
    Module module;
    EXPECT_THROW(parse(text, module), Error) << text;
  }
}

std::string problem(const std::string& body) {
  Module module;
  parse("function f {\n" + body + "}", module);
  try {
    verify(module.function("f"));
  } catch (const InternalError& error) {
    return error.what();
  }
  return "none";
}

TEST(Verifier, NamesEachProblem) {
  const std::pair<const char*, const char*> cases[] = {
      {"%i = for(3) { } print(%i)", "print on line 4: an argument is not in scope"},
      {"if(true) { %a = add(1, 2) } else { print(%a) }", "print on line 5: an argument is not in scope"},
      {"%a = add(1, 2.0)", "wrong type"},
      {"%a = add real(1, 2)", "wrong result type"},
      {"if(1) { }", "wrong type"},
      {"%a = alloc real(3) %b = load(%a)", "rank"},
      {"%a = alloc real() store(%a, 1)", "wrong type"},
      {"%a = alloc real() %b = neg(%a)", "buffer stands for a scalar"},
      {"%a = alloc real(2, 2) order=[1, 1]", "permutation"},
      {"%a = alloc real(2, 2) order=[1, 0] routine(%a) name=export", "another order"},
      {"if(true) { %a = argument real() }", "top block"},
      {"%a = alloc real() %b = adjoint(%a)", "outside a reverse"},
      {"%a = alloc real() %i = for(3, %a) { }", "flag"},
      {"%a = call real() name=g", "lacks a function"},
      {"%a = alloc real() reverse(%a) { %b = adjoint(%a) store(%b, 1.0) }", "none"},
  };
  for (auto [body, expected] : cases) EXPECT_NE(problem(body).find(expected), std::string::npos) << problem(body);
}

TEST(Verifier, FindsBrokenLinks) {
  Module module;
  parse("function f { if(true) { print() } }", module);
  const Function& function = module.function("f");
  Block* inner = function.body->nodes[0]->blocks[0];
  inner->depth = 2;
  EXPECT_THROW(verify(function), InternalError);
  inner->depth = 1;
  inner->nodes[0]->parent = function.body;
  EXPECT_THROW(verify(function), InternalError);
}

}  // namespace
}  // namespace stanchion::ir
