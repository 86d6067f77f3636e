// Programs and function definitions.
#include "stan/parse/parser.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "stan/parse/grammar.hpp"

namespace stanchion::stan {
namespace {

// The functions, and then those of BlockKind.
constexpr std::string_view block_names[] = {
    "functions", "data", "transformed data", "parameters", "transformed parameters", "model", "generated quantities"};

}  // namespace

void Parser::program(Program& program) {
  if (program.files.front()->path.ends_with(".stanfunctions")) return functions_until("", program);
  const std::string_view* previous = nullptr;
  while (token_->kind != TokenKind::End) {
    start_line();
    const SourceSpan first = token_->span;
    const bool two_words = (at("transformed") || at("generated")) && second().kind == TokenKind::Word;
    const std::string name = two_words ? fmt::format("{} {}", token_->text, second().text) : std::string(token_->text);
    const std::string_view* block = std::ranges::find(block_names, name);
    if (block == std::end(block_names)) {
      throw Error(two_words ? join(first, second().span) : first,
                  fmt::format("expected a block (functions, data, transformed data, parameters, transformed "
                              "parameters, model or generated quantities), but found '{}'",
                              name));
    }
    token_ += two_words ? 2 : 1;
    if (block == previous) throw Error(since(first), fmt::format("a program has only one {} block", name));
    if (previous && block < previous) {
      throw Error(since(first), fmt::format("the {} block must come before the {} block", name, *previous));
    }
    previous = block;
    const std::string context = fmt::format("after '{}'", name);
    if (block == block_names) {
      expect("{", context, Role::Block);
      const Token& opening = token_[-1];
      ++level_;
      functions_until("}", program);
      close_block(opening);
      continue;
    }
    const Place place = name == "data" || name == "parameters" ? Place::Input
                        : name == "model"                      ? Place::Local
                                                               : Place::Block;
    program.blocks[block - block_names - 1] = braced_statements(place, context);
  }
}

void Parser::functions_until(std::string_view closing, Program& program) {
  while (!at(closing) && token_->kind != TokenKind::End) program.functions.push_back(function());
}

Annotation Parser::annotation() {
  if (!in_library() || !accept("@")) return Annotation::None;
  if (accept("elementwise")) return Annotation::Elementwise;
  if (accept("componentwise")) return Annotation::Componentwise;
  if (accept("kernel")) return Annotation::Kernel;
  if (accept("whole")) return Annotation::Whole;
  if (accept("nested")) return Annotation::Nested;
  fail_expecting("'elementwise', 'componentwise', 'kernel', 'whole' or 'nested'");
}

std::unique_ptr<FunctionDefinition> Parser::function() {
  start_line();
  auto function = std::make_unique<FunctionDefinition>();
  function->in_library = in_library();
  function->annotation = annotation();
  if (!accept("void")) function->result = unsized_type();
  const Token& name = new_name("a function");
  function->name = name.text;
  function->span = name.span;
  expect("(", "after the name of the function (the functions block has no variables)", Role::Suffix);
  const Token& opening = token_[-1];
  if (!at(")")) {
    do {
      const bool data_only = accept("data");
      Parameter& parameter = function->parameters.emplace_back(unsized_type());
      const Token& parameter_name = new_name("an argument");
      parameter.name = parameter_name.text;
      parameter.span = parameter_name.span;
      parameter.data_only = data_only;
    } while (accept(","));
  }
  close(")", opening);
  if (accept(";")) return function;
  function->body = Stmt{.kind = StmtKind::Block, .span = token_->span};
  function->body->body = braced_statements(Place::Local, "and the body of the function");
  function->body->span = since(function->body->span);
  return function;
}

void parse_program(std::vector<Token>& tokens, Program& program, Notes& notes) {
  Parser(tokens, &notes).program(program);
}

std::unique_ptr<FunctionDefinition> parse_library_function(SourceSpan source) {
  std::vector<Token> tokens = tokenize(source);
  std::erase_if(tokens, [](const Token& token) { return token.kind == TokenKind::Comment; });
  return Parser(tokens, nullptr).function();
}

}  // namespace stanchion::stan
