// bin/stanc: checks, describes and formats a program. It makes no C++.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/system.hpp"
#include "cmdstan/build.hpp"
#include "cmdstan/tools.hpp"
#include "io/json_text.hpp"
#include "stan/format.hpp"
#include "stan/names.hpp"
#include "stan/walk.hpp"

namespace stanchion::cmdstan {
namespace {

using stan::BlockKind;

constexpr std::string_view kHelp = R"(Usage: stanc [OPTION]... MODEL.stan
Checks a Stan program for Stanchion. Options that concern C++ are accepted and ignored.

  --info                  prints the program's variables, functions and included files as JSON
  --auto-format           prints the program, formatted
  --max-line-length=N     for formatting
  --canonicalize=A,B      also rewrites: deprecations, parentheses, braces, includes, strip-comments
  --print-canonical       formats with the first four of those
  --include-paths=A,B     folders for #include
  --warn-pedantic         warns of likely mistakes
  --filename-in-msg=NAME  the program's name in messages
  --o=FILE                takes the formatted program, or a placeholder for the C++
)";

constexpr std::string_view kPlaceholder =
    "#error \"This file comes from Stanchion, which makes no C++ from a program.\"\n";

// Without a marked function, cmdstanr's expose_functions() only warns that there are none. With one it goes on to ask
// make for the compiler's flags, and is told why that cannot work.
constexpr std::string_view kPlaceholderFunction =
    "// [[stan::function]]\nvoid placeholder(const int& unused, std::ostream* pstream__ = nullptr) {\n  return;\n}\n";

std::string describe_type(const stan::Type& type) {
  std::vector<std::string> members;
  members.reserve(type.members.size());
  for (const stan::Type& member : type.members) members.push_back(describe_type(member));
  const std::string element = members.empty() ? io::json_string(to_string(stan::Type{type.scalar}))
                                              : fmt::format("[{}]", fmt::join(members, ", "));
  return fmt::format(R"({{"type": {}, "dimensions": {}}})", element, type.rank());
}

std::string describe_block(const stan::Program& program, BlockKind block) {
  std::string text;
  for (const stan::Stmt& statement : program.block(block)) {
    if (statement.kind != stan::StmtKind::Declare) continue;
    text += fmt::format("{}\n    \"{}\": {}", text.empty() ? "" : ",", statement.name,
                        describe_type(statement.declared->type));
  }
  return text.empty() ? "{}" : fmt::format("{{{}\n  }}", text);
}

std::string describe_program(const stan::Program& program) {
  std::set<std::string> functions;
  std::set<std::string> distributions;
  for_each_statement(program, [&](const stan::Stmt& statement) {
    for_each_expression(statement, [&](const stan::Expr& expr) {
      if (expr.kind != stan::ExprKind::Call || expr.function || expr.name == "target") return;
      (stan::is_conditional(expr.name) ? distributions : functions).insert(io::json_string(expr.name));
    });
  });
  std::set<std::string> included;
  for (const auto& file : std::span(program.files).subspan(1)) included.insert(io::json_string(file->path));
  return fmt::format(
      "{{\n  \"inputs\": {},\n  \"parameters\": {},\n  \"transformed parameters\": {},\n"
      "  \"generated quantities\": {},\n  \"functions\": [{}],\n  \"distributions\": [{}],\n"
      "  \"included_files\": [{}]\n}}\n",
      describe_block(program, BlockKind::Data), describe_block(program, BlockKind::Parameters),
      describe_block(program, BlockKind::TransformedParameters),
      describe_block(program, BlockKind::GeneratedQuantities), fmt::join(functions, ", "),
      fmt::join(distributions, ", "), fmt::join(included, ", "));
}

std::string formatted(const StancFlags& flags) {
  const auto asked = [&](std::string_view change) { return std::ranges::count(flags.canonicalize, change) > 0; };
  return stan::format_program({flags.file, read_file(flags.file)}, {.include_paths = flags.include_paths,
                                                                    .width = flags.line_length,
                                                                    .modernise = asked("deprecations"),
                                                                    .inline_includes = asked("includes"),
                                                                    .add_braces = asked("braces"),
                                                                    .drop_parentheses = asked("parentheses"),
                                                                    .drop_comments = asked("strip-comments")});
}

std::string placeholder(const stan::Program& program) {
  return fmt::format("{}{}", kPlaceholder, program.functions.empty() ? "" : kPlaceholderFunction);
}

}  // namespace

int stanc(Words words) {
  const StancFlags flags = parse_stanc_flags(words);
  if (flags.help || flags.version) {
    fmt::print("{}", flags.help ? std::string(kHelp)
                                : fmt::format("stanc3 v{}.{}.0 (Stanchion)\n", kMajorVersion, kMinorVersion));
    return 0;
  }
  if (flags.file.empty()) throw BadStancFlag("no Stan program was named");
  const stan::Program program = check_source(flags);
  if (flags.info) {
    fmt::print("{}", describe_program(program));
    return 0;
  }
  const std::string text = flags.format ? formatted(flags) : placeholder(program);
  if (flags.print_cpp || (flags.format && flags.output.empty())) fmt::print("{}", text);
  if (!flags.output.empty()) File(flags.output, File::Mode::kReplace).write(text);
  return 0;
}

}  // namespace stanchion::cmdstan
