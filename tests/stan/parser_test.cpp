#include "stan/parse/parser.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <filesystem>

#include "base/system.hpp"
#include "stan/overloads.hpp"
#include "support.hpp"

namespace stanchion::stan {
namespace {

Expr parsed(const std::string& expression) {
  const SourceFile file{"f.stan", "void f() { return " + expression + "; }"};
  return parse_library_function({&file, 0, static_cast<uint32_t>(file.text.size())})->body->body[0].exprs[0];
}

std::string repeated(const std::string& text, int count) {
  std::string result;
  for (int i = 0; i < count; ++i) result += text;
  return result;
}

TEST(Parser, FollowsStansPrecedence) {
  const std::pair<std::string, std::string> cases[] = {
      {"a - b - c", "(subtract (subtract a b) c)"},
      {"a + b * c", "(add a (multiply b c))"},
      {"(a + b) .* c / d", "(divide (elt_multiply (add a b) c) d)"},
      {"a * b \\ c", "(multiply a (mdivide_left b c))"},
      {"a * b %/% c % d", "(modulus (multiply a (int_divide__ b c)) d)"},
      {"-a ^ b", "(minus (pow a b))"},
      {"a ^ -b .^ c", "(pow a (minus (elt_pow__ b c)))"},
      {"-a * b", "(multiply (minus a) b)"},
      {"a ^ b'", "(pow a (transpose b))"},
      {"a<-b", "(logical_lt a (minus b))"},
      {"a < b == c >= d", "(logical_eq (logical_lt a b) (logical_gte c d))"},
      {"!a || b && c", "(|| (logical_negation a) (&& b c))"},
      {"a ? b : c ? d : e", "(? a b (? c d e))"},
      {"a[i][j]", "(index (index a i) j)"},
      {"a[, :, i:, :j, c ? i : j]", "(index a (: _ _) (: _ _) (: i _) (: _ j) (? c i j))"},
      {"a.1.2[3].4", "(.4 (index (.2 (.1 a)) 3))"},
      {"(a,)", "(tuple a)"},
      {"f_lpdf(y | a, b)", "(f_lpdf y a b)"},
  };
  for (const auto& [text, expected] : cases) EXPECT_EQ(tree(parsed(text)), expected) << text;
}

TEST(Parser, ReadsNumbers) {
  EXPECT_EQ(parsed("1_000_000").integer, 1000000);
  EXPECT_EQ(parsed("010").integer, 10);
  EXPECT_EQ(parsed("0xFFFFFFFFFFFFFFFF").integer, -1);
  EXPECT_EQ(parsed("1.").real, 1.0);
  EXPECT_EQ(parsed(".5E-1").real, 0.05);
  EXPECT_EQ(parsed("4.9e-324").real, 4.9e-324);
  EXPECT_EQ(parsed("1e-99999").real, 0.0);
  EXPECT_TRUE(std::isinf(parsed("1e999").real));
  EXPECT_EQ(parsed("2.5i").kind, ExprKind::Imaginary);
  EXPECT_EQ(parsed("2.5i").real, 2.5);
}

TEST(Parser, GivesEachDeclaredNameItsSizes) {
  const Program program = load("data { array[2] corr_matrix[3] a, b; array[4] tuple(real<lower=0>, vector[5]) t; }");
  const auto& data = program.block(BlockKind::Data);
  ASSERT_EQ(data.size(), 3U);
  EXPECT_EQ(data[1].name, "b");
  EXPECT_EQ(data[1].declared->constraint, Constraint::CorrMatrix);
  std::string sizes;
  for (const Expr& size : data[1].declared->sizes) sizes += tree(size);
  EXPECT_EQ(sizes, "233");
  EXPECT_EQ(to_string(data[2].declared->type), "array[] tuple(real, vector)");
  EXPECT_TRUE(data[2].declared->members[0].lower);
}

TEST(Parser, TakesFilesAsEditorsSaveThem) {
  EXPECT_EQ(error_of("\xEF\xBB\xBFmodel {\r\n  // σ²\r\n  print(\"é\"); /* ü */\r\n} // end"), "");
  EXPECT_EQ(error_of("\xEF\xBB\xBFmodel {\r\n  print(\"é\", y);\r\n}"),
            "m.stan:2:14: error: 'y' is not declared\n    2 |   print(\"é\", y);\n      |              ^");
  EXPECT_EQ(error_of(""), "");
  EXPECT_NE(error_of("\xFF\xFEm").find("UTF-16"), std::string::npos);
}

TEST(Parser, LimitsNesting) {
  const int n = 50000;
  for (const std::string& body :
       {"print(" + repeated("(", n) + "1" + repeated(")", n) + ");", "print(" + repeated("-", n) + "1);",
        "print(1" + repeated("+1", n) + ");", "print(1" + repeated("^1", n) + ");",
        "print(x" + repeated("[1]", n) + ");", "print(" + repeated("1?1:", n) + "1);",
        repeated("{", n) + repeated("}", n), repeated("if (1) ; else ", n) + ";", repeated("tuple(", n)}) {
    EXPECT_NE(error_of("model {" + body + "}").find(" deep"), std::string::npos) << body.substr(0, 20);
  }
  EXPECT_EQ(error_of("model { print(" + repeated("(", 400) + "1" + repeated("+1", 1500) + repeated(")", 401) + "; }"),
            "");
}

class Include : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(folder); }

  std::filesystem::path write(const std::string& name, const std::string& text) const {
    write_file_atomically(folder / name, text);
    return folder / name;
  }

  std::string error_in(const std::string& text) const {
    try {
      load_program(write("m.stan", text));
    } catch (const Error& error) {
      return error.what();
    }
    return "";
  }

  const std::filesystem::path folder = testing::TempDir() + "stanchion_include_" + std::to_string(getpid());
};

TEST_F(Include, SearchesTheGivenFoldersAndThenBesideTheFiles) {
  write("given/a.stan", "int a;");
  write("a.stan", "int shadowed;");
  write("sub/b c.stan", "int b;\n#include <c.stan>");
  write("sub/c.stan", "int c;");
  const Program program = load_program(
      write("m.stan", "data {\n#include a.stan\n  #include \"sub/b c.stan\" // why\n}"), {folder / "given"});
  std::string names;
  for (const Stmt& stmt : program.block(BlockKind::Data)) names += stmt.name;
  EXPECT_EQ(names, "abc");
}

TEST_F(Include, ReportsTheFileAtFault) {
  write("bad.stan", "\nint 1;");
  write("loop.stan", "#include m.stan");
  EXPECT_NE(error_in("data {\n#include bad.stan\n}").find("bad.stan:2:5: error"), std::string::npos);
  EXPECT_NE(error_in("#include loop.stan").find("'m.stan' includes itself"), std::string::npos);
  EXPECT_NE(error_in("#include none.stan").find("cannot find the included file 'none.stan'"), std::string::npos);
}

TEST(Library, ParsesCompletely) {
  const std::vector<std::string_view> names = library_names();
  ASSERT_FALSE(names.empty());
  for (const std::string_view name : names) {
    ASSERT_FALSE(library_functions(name).empty()) << name;
    for (const FunctionDefinition* function : library_functions(name)) EXPECT_EQ(function->name, name);
  }
}

}  // namespace
}  // namespace stanchion::stan
