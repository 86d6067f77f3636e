// One program for each kind of error. A '$' marks the place of the caret.
#include <gtest/gtest.h>

#include "support.hpp"

namespace stanchion::stan {
namespace {

struct Case {
  std::string program;
  std::string message;
};

void expect_errors(std::initializer_list<Case> cases) {
  for (auto [program, message] : cases) {
    const size_t column = program.find('$');
    const std::string error = error_of(program.erase(column, 1));
    const std::string expected = "m.stan:1:" + std::to_string(column + 1) + ": error: " + message;
    EXPECT_EQ(error.substr(0, expected.size()), expected) << program;
  }
}

TEST(Diagnostics, Characters) {
  expect_errors({
      {"model { $/* open", "this comment has no closing '*/'"},
      {"model { print($\"open); }", "this string has no closing \""},
      {"model { real $σ; }", "a character that is not ASCII"},
      {"model { real $_a; }", "a name must start with a letter"},
      {"model { real a$.b; }", "unexpected '.'"},
      {"model { print(1 $& 2); }", "'&' is not an operator"},
      {"model { $` }", "unexpected character '`'"},
      {"model { print($2147483648); }", "an integer is at most 2147483647"},
      {"model { print($0x10); }", "Stan's numbers are decimal"},
      {"$#include", "expected a file name"},
  });
}

TEST(Diagnostics, Syntax) {
  expect_errors({
      {"$modle {}", "expected a block"},
      {"model {} $data {}", "the data block must come before the model block"},
      {"model {} $model {}", "a program has only one model block"},
      {"data { int n; $model {}", "expected '}' to close the '{' of line 1, but found 'model'"},
      {"model { print(1);$", "expected '}' to close the '{' of line 1, but the file ends here"},
      {"data { int n$\n int m; }", "expected ';' after the declaration"},
      {"data { int n $= 1; }", "data and parameters cannot be assigned"},
      {"data { $print(1); }", "expected a type (this block has only declarations)"},
      {"data { real $lower; }", "'lower' is a reserved word"},
      {"data { real $a__; }", "names that end in '__' are reserved"},
      {"data { vector $v; }", "expected '[' and the size of the vector"},
      {"data { $matrix[2] m; }", "'matrix' takes two sizes"},
      {"data { vector[2]$<lower=0> v; }", "bounds come before the sizes"},
      {"data { array[2] $array[2] int n; }", "an array of arrays is written with several sizes"},
      {"data { real a, b$[2]; }", "an array's sizes come before its type"},
      {"data { real<lower=0, $lower=1> a; }", "'lower' is given twice"},
      {"data { real<lower=0, $offset=1> a; }", "bounds cannot be combined"},
      {"data { int<$offset=1> a; }", "an int cannot have an offset"},
      {"data { simplex$<lower=0>[2] a; }", "'simplex' takes no bounds"},
      {"data { tuple(real$) t; }", "expected ',' after a tuple's first member"},
      {"model { real$<lower=0> a; }", "a local variable cannot be constrained"},
      {"model { $simplex[2] a; }", "a local variable cannot be constrained; declare it as a vector"},
      {"model { $double a; }", "'double' is not a type"},
      {"model { 1 $+ 2; }", "expected an assignment or '~'"},
      {"model { print(1 + $); }", "expected an expression, but found ')'"},
      {"model { print(1 + $\"a\"); }", "a string may appear only in"},
      {"model { $target = 1; }", "'target' is not a variable"},
      {"model { print([1]'$[1]); }", "to index a transpose"},
      {"model { print(f(1, 2 $| 3)); }", "'|' may only follow the first argument"},
      {"model { if (1 $= 1) ; }", "'=' assigns; compare with '=='"},
      {"model { $else ; }", "this 'else' follows no 'if'"},
      {"model { for ($int i in 1:2) ; }", "a loop variable has no type"},
      {"functions { void f($simplex x) {} }", "the types of a function have no constraints"},
      {"functions { void f(vector[$2] x) {} }", "expected ',' or ']' (the types of a function have no sizes)"},
  });
}

TEST(Diagnostics, Names) {
  expect_errors({
      {"data { real sigma; } model { print($simga); }", "'simga' is not declared; did you mean 'sigma'?"},
      {"model { print($pi); }", "'pi' is not declared as a variable, and a function needs"},
      {"model { print($lp__); }", "'lp__' was removed"},
      {"data { real x; } model { real $x; }", "'x' is already declared, on line 1"},
      {"data { real $x_lupdf; }", "only the name of a function"},
      {"model { print($inv_logt(1)); }", "there is no function 'inv_logt'; did you mean 'inv_logit'?"},
      {"model { print($int_divide__(1, 1)); }", "there is no function 'int_divide__'"},
      {"model { print($normal(1, 0, 1)); }", "there is no function 'normal'; the distribution is used as"},
      {"model { print($poisson_lpdf(1 | 1)); }", "there is no function 'poisson_lpdf'; did you mean 'poisson_lpmf'?"},
      {"data { vector[2] v; } model { print($v(1)); }", "'v' is a variable, not a function"},
      {"model { 1 ~ $nromal(0, 1); }", "there is no distribution 'nromal'; did you mean 'normal'?"},
      {"model { 1 ~ $normal_lpdf(0, 1); }", "after '~' a distribution has no suffix; write 'normal'"},
      {"model { 1 ~ $normal_lcdf(0, 1); }", "a cumulative function cannot follow '~'"},
      {"model { print(normal_lpdf(1$, 0, 1)); }", "a '|' must follow the first argument"},
      {"model { print($pow(1 | 2)); }", "'|' is only for"},
  });
}

TEST(Diagnostics, Types) {
  expect_errors({
      {"model { print([1] $* [1]); }", "the operator * does not apply to row_vector and row_vector; use '.*'"},
      {"model { print({1} $+ 1); }", "the operator + does not apply to array[] int and int; arrays have no arithmetic"},
      {"model { $1 ~ normal([[0]], 1); }", "'normal' does not take (int, matrix, int)"},
      {"model { if ($0.5) ; }", "a condition must be int, not real; compare with '!= 0'"},
      {"model { print($1 ? 1 : [1]); }", "the two results have different types, int and row_vector"},
      {"model { real x; print($x[1]); }", "real cannot be indexed"},
      {"model { print($[1][1, 1]); }", "row_vector takes at most 1 index, not 2"},
      {"model { print([1][$1.0]); }", "an index must be int, array[] int or a range, not real"},
      {"model { print([1][1:$1.0]); }", "the end of a range must be int, not real"},
      {"model { real x; print($x.1); }", "real is not a tuple"},
      {"model { print((1, 2)$.3); }", "the members of tuple(int, int) are 1 to 2"},
      {"model { print({1, $[1]}); }", "this element is row_vector, but those before it are int"},
      {"model { print([$[1]']); }", "the elements of [...] must be scalars or row vectors"},
      {"model { vector[$1.0] v; }", "a size must be int, not real"},
      {"data { int<lower=$0.5> n; }", "this bound must be int, not real"},
      {"data { vector<offset=$[1]>[1] v; }", "this offset must be real or vector, not row_vector"},
      {"data { complex<lower=$0> z; }", "a complex variable cannot be constrained"},
      {"parameters { tuple(real, int) $t; }", "parameters cannot be integers"},
      {"model { for (i in 1:$2.0) ; }", "the bound of a loop must be int"},
      {"model { for (i in $2) ; }", "a loop runs over a range"},
      {"model { target += $1i; }", "only reals and containers of them"},
      {"model { $exp(1); }", "the result of 'exp' is not used"},
      {"model { 1 ~ normal(0, 1) T[$[1], ]; }", "a truncation bound must be int or real"},
      {"model { 1 ~ poisson(1) T[$0.5, ]; }", "truncation needs 'poisson_lcdf(real, int)'"},
  });
}

TEST(Diagnostics, Assignments) {
  expect_errors({
      {"model { int n = $0.5; }", "cannot assign real to 'n', which is int"},
      {"model { vector[1] v; v = $[1]; }", "cannot assign row_vector to 'v', which is vector; transpose it"},
      {"model { int n; n $+= 0.5; }", "'+=' cannot update int with real"},
      {"model { $exp(1) = 1; }", "only a variable or a part of one can be assigned"},
      {"data { real x; } model { $x = 1; }",
       "'x' belongs to the data block, so it cannot be assigned in the model block"},
      {"model { for (i in 1:2) $i = 1; }", "'i' is a loop variable"},
      {"functions { void f(real x) { $x = 1; } }", "'x' is an argument"},
      {"model { vector[2] v; v[1:2]$[1] = 1; }", "in an assignment nothing may follow a range"},
      {"model { real x; (x, $x) = (1, 2); }", "this statement may assign the same part of 'x' twice"},
      {"model { int i; vector[2] v; (i, v[$i]) = (1, 2); }", "'i' is assigned by this statement"},
  });
}

TEST(Diagnostics, Placement) {
  expect_errors({
      {"model { print($normal_rng(0, 1)); }", "'normal_rng' is allowed only in the transformed data and generated"},
      {"generated quantities { print($target()); }", "'target' is allowed only in"},
      {"functions { void f_lp() {} void g() { $f_lp(); } }", "'f_lp' is allowed only in"},
      {"functions { void f_jacobian() {} } model { $f_jacobian(); }", "'f_jacobian' is allowed only in"},
      {"generated quantities { print($normal_lupdf(1 | 0, 1)); }", "'normal_lupdf' is allowed only in"},
      {"transformed parameters { $target += 1; }", "'target +=' is allowed only in"},
      {"transformed parameters { 1 $~ normal(0, 1); }", "'~' is allowed only in"},
      {"model { $jacobian += 1; }", "'jacobian +=' is allowed only in"},
      {"model { $break; }", "'break' is allowed only in a loop"},
      {"model { $return; }", "'return' is allowed only in a function"},
      {"generated quantities { int n; vector[$n] v; }", "the size of a block's variable may depend only on data"},
      {"generated quantities { vector[$poisson_rng(1)] v; }",
       "the size of a block's variable cannot be a random number"},
      {"functions { void f(data real x) {} } model { real y; f($y); }", "argument 1 of 'f' must be data"},
  });
}

TEST(Diagnostics, Functions) {
  expect_errors({
      {"functions { void $f(); }", "'f' is declared but never defined"},
      {"functions { void f() {} void $f() {} }", "'f' is already defined; line 1 has 'void f()'"},
      {"functions { void f() {} int $f() { return 1; } }", "functions cannot differ in their result alone"},
      {"functions { void f(real x); void $f(data real x) {} }", "functions cannot differ in 'data' alone"},
      {"functions { real $exp(real x) { return x; } }", "Stan already has 'exp(real)'"},
      {"functions { void $ode_rk45() {} }", "Stan's 'ode_rk45' cannot be overloaded"},
      {"functions { int $f(int n) { if (n) return 1; } }", "'f' can reach its end without returning"},
      {"functions { int $f() { while (1) { break; return 1; } } }", "'f' can reach its end without returning"},
      {"functions { int f() { return $0.5; } }", "'f' must return int, not real"},
      {"functions { int f() { $return; } }", "'f' must return int"},
      {"functions { void f() { return $1; } }", "'f' is void, so it returns no value"},
      {"functions { void f() {} } model { print($f()); }", "'f' is void, so it has no value"},
      {"functions { real $f_lupdf(real y) { return y; } }", "define this function as 'f_lpdf'"},
      {"functions { void $f_lcdf(real y) {} }", "'f_lcdf' is a probability function, so it must return real"},
      {"functions { real $f_lpdf() { return 1; } }", "'f_lpdf' needs a variate"},
      {"functions { real f_lpdf(int $y) { return y; } }",
       "the variate is int, so the name of the function must end in _lpmf"},
      {"functions { void f(int a, real b) {} void f(real a, int b) {} } model { $f(1, 1); }",
       "two definitions of 'f' fit (int, int) equally well"},
  });
}

TEST(Diagnostics, HigherOrderFunctions) {
  const auto with = [](const std::string& function, const std::string& call) {
    return "functions { " + function + " { reject(1); } } parameters { real a; } model { print(" + call + "); }";
  };
  const std::string system = "vector f(vector y)";
  expect_errors({
      {with(system, "$solve_newton(f)"), "'solve_newton' takes at least 2 arguments, not 1"},
      {with(system, "solve_newton(f, $a)"), "argument 2 of 'solve_newton' (guess) must be vector, not real"},
      {with(system, "solve_newton_tol(f, [a]', $a, 1, 1)"),
       "argument 3 of 'solve_newton_tol' (tolerance) must be data"},
      {with(system, "solve_newton($a, [a]')"), "'solve_newton' needs the name of a function here"},
      {with(system, "solve_newton($f, [a]', a)"),
       "'solve_newton' calls 'f' with (vector, real), which it does not take"},
      {with("real f(vector y)", "solve_newton($f, [a]')"), "'solve_newton' needs a function that returns vector"},
      {with("vector f_lp(vector y)", "solve_newton($f_lp, [a]')"),
       "'solve_newton' cannot take a function whose name ends in _lp"},
      {with("vector f(data vector y)", "solve_newton($f, [a]')"), "argument 1 of 'f' cannot be marked 'data'"},
      {with("vector f(vector y, data real b)", "solve_newton(f, [a]', $a)"), "argument 2 of 'f' must be data"},
      {with("real f(array[] real y, int i, int j)", "reduce_sum($f, {1}, 1)"),
       "'reduce_sum' calls 'f' with (array[] int, int, int), so argument 1 of 'f' must be array[] int"},
      {with("vector g(vector y) { return y; } real f(vector y, int n) { return $solve_newton(g, y)[1]; } matrix K(int "
            "n)",
            "laplace_marginal(f, (1,), 1, K, (1,))"),
       "'solve_newton' cannot be used by 'f', the likelihood of a Laplace approximation"},
  });
}

}  // namespace
}  // namespace stanchion::stan
