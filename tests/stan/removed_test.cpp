#include <gtest/gtest.h>

#include "stan/format.hpp"
#include "support.hpp"

namespace stanchion::stan {
namespace {

std::string outline(const std::vector<Stmt>& stmts) {
  std::string text;
  for (const Stmt& stmt : stmts) {
    text += std::to_string(static_cast<int>(stmt.kind)) + stmt.name;
    if (stmt.declared) {
      text += to_string(stmt.declared->type);
      for (const Expr& size : stmt.declared->sizes) text += tree(size);
    }
    for (const Expr& expr : stmt.exprs) text += tree(expr) + to_string(expr.type);
    text += outline(stmt.body) + ";";
  }
  return text;
}

std::string outline(const Program& program) {
  std::string text;
  for (const auto& function : program.functions) {
    text += to_string(function->result.type) + function->name + outline(function->body->body);
    for (const Parameter& parameter : function->parameters) text += to_string(parameter.type);
  }
  for (const auto& block : program.blocks) text += outline(block);
  return text;
}

TEST(Removed, SpellingsMeanTheirPresentForms) {
  const struct {
    const char* old;
    const char* present;
    const char* note;
  } cases[] = {
      {"data { vector<lower=0>[3] x[1, 2]; }", "data { array[1, 2] vector<lower=0>[3] x; }",
       "array[1, 2] vector<lower=0>[3] x"},
      {"functions { real[] f(int[,]n) { return {1}; } }",
       "functions { array[] real f(array[,] int n) { return {1}; } }", "array[] real"},
      {"# why\nmodel {} #included", "// why\nmodel {} //included", "write '//'"},
      {"model { real x; x<- -1; x <- x<-1; }", "model { real x; x = -1; x = x < -1; }", "assign with '='"},
      {"model { increment_log_prob((1 + 2) * 3); }", "model { target += (1 + 2) * 3; }", "target += ..."},
      {"model { print(get_lp()); }", "model { print(target()); }", "write 'target'"},
      {"model { print(fabs(1.5), fabs(1 - 2) / 2); }", "model { print(abs(1.5), abs(1.0 * (1 - 2)) / 2); }",
       "write 'abs'"},
      {"model { print(multiply_log(1, 2)); }", "model { print(lmultiply(1, 2)); }", "lmultiply"},
      {"model { print(binomial_coefficient_log(2, 1)); }", "model { print(lchoose(2, 1)); }", "lchoose"},
      {"model { print(cov_exp_quad({1.0}, 1, 1)); }", "model { print(gp_exp_quad_cov({1.0}, 1, 1)); }",
       "gp_exp_quad_cov"},
      {"model { print(if_else(1 ? 0 : 1, 1, 2) / 2); }", "model { print(((1 ? 0 : 1) ? 1.0 * 1 : 2) / 2); }", "a : b"},
      {"model { print(poisson_log(1, 2), poisson_log_log(1, 2)); }",
       "model { print(poisson_lpmf(1 | 2), poisson_log_lpmf(1 | 2)); }", "poisson_lpmf(y | ...)"},
      {"model { print(normal_cdf_log(1, 0, 1)); }", "model { print(normal_lcdf(1 | 0, 1)); }", "normal_lcdf"},
      {"model { print(normal_ccdf_log(1, 0, 1)); }", "model { print(normal_lccdf(1 | 0, 1)); }", "normal_lccdf"},
      {"model { print(normal_cdf(1, 0, 1)); }", "model { print(normal_cdf(1 | 0, 1)); }", "normal_cdf(y | ...)"},
      {"functions { real d_log(int y) { return y; } real d_cdf_log(int y) { return y; } real d_ccdf_log(int y) { "
       "return y; } }"
       "model { 1 ~ d() T[0, 2]; }",
       "functions { real d_lpmf(int y) { return y; } real d_lcdf(int y) { return y; } real d_lccdf(int y) { return y; "
       "} }"
       "model { 1 ~ d() T[0, 2]; }",
       "name this 'd_lpmf'"},
  };
  for (const auto& [old, present, note] : cases) {
    SCOPED_TRACE(old);
    const Program program = load(old);
    EXPECT_EQ(outline(program), outline(load(present)));
    ASSERT_EQ(program.notes.size(), 1U);
    EXPECT_NE(program.notes[0].find(note), std::string::npos) << program.notes[0];
    EXPECT_TRUE(load(present).notes.empty());
    EXPECT_EQ(format_program({"m.stan", old}, {.modernise = true}), format_program({"m.stan", present}));
  }
}

TEST(Removed, SpellingsInsideOthersAreRewrittenAndCommentsStay) {
  const std::string old = "model { real x[get_lp() > 0]; x[1] <- if_else(1, /* why */ normal_log(1, 0, 1), fabs(2)); }";
  EXPECT_EQ(
      format_program({"m.stan", old}, {.modernise = true}),
      "model {\n  array[target() > 0] real x;\n  x[1] = (1 ? /* why */ normal_lpdf(1 | 0, 1) : abs(1.0 * 2));\n}\n");
}

TEST(Removed, NamesAreFreeForAProgramsOwnUse) {
  const Program program = load(R"(
    functions { real fabs(real x) { return x; } real normal_log(real x) { return x; } }
    model { fabs(normal_log(1)) ~ normal(0, 1); })");
  EXPECT_TRUE(program.notes.empty());
  EXPECT_EQ(tree(program.block(BlockKind::Model)[0].exprs[0]), "(normal_lupdf (fabs (normal_log 1)) 0 1)");
}

TEST(Removed, JacobianMayStillNameAVariable) {
  const Program program = load("model { real jacobian = 0; jacobian += 1; }");
  EXPECT_EQ(program.block(BlockKind::Model)[1].kind, StmtKind::Assign);
  EXPECT_EQ(program.notes.size(), 1U);
}

}  // namespace
}  // namespace stanchion::stan
