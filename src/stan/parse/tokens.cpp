// The parser's steps over single tokens, and its errors.
#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "stan/parse/grammar.hpp"

namespace stanchion::stan {
namespace {

constexpr int max_nesting = 500;

constexpr std::string_view reserved_words[] = {
    "auto",        "break",  "continue",   "data",      "else",    "export",      "extern", "false",
    "fatal_error", "for",    "functions",  "generated", "if",      "in",          "lower",  "model",
    "multiplier",  "offset", "parameters", "print",     "profile", "quantities",  "reject", "repeat",
    "return",      "static", "struct",     "target",    "then",    "transformed", "true",   "typedef",
    "until",       "upper",  "var",        "void",      "while"};

}  // namespace

bool is_reserved(std::string_view word) {
  return std::ranges::binary_search(reserved_words, word) || is_type_word(word);
}

Parser::Nesting::Nesting(Parser& parser) : depth_(parser.depth_) {
  if (++depth_ > max_nesting) {
    throw Error(parser.token_->span, fmt::format("the program is nested more than {} levels deep", max_nesting));
  }
}

Token& Parser::take(Role role) {
  token_->role = role;
  return *token_++;
}

bool Parser::accept(std::string_view text, Role role) {
  if (!at(text)) return false;
  take(role);
  return true;
}

void Parser::expect(std::string_view text, std::string_view context, Role role) {
  if (accept(text, role)) return;
  // A missing semicolon belongs at the end of the line before.
  if (text == ";" && line_of(token_->span) != line_of(token_[-1].span)) {
    throw Error(end_of(token_[-1].span), fmt::format("expected ';' {}", context));
  }
  fail_expecting(fmt::format("'{}' {}", text, context));
}

void Parser::close(std::string_view text, const Token& opening) {
  if (accept(text, opening.role)) return;
  fail_expecting(fmt::format("'{}' to close the '{}' of line {}", text, opening.text, line_of(opening.span)));
}

const Token& Parser::new_name(std::string_view what) {
  if (token_->kind != TokenKind::Word) fail_expecting(fmt::format("the name of {}", what));
  if (in_library()) return take();
  if (is_reserved(token_->text)) {
    throw Error(token_->span, fmt::format("'{}' is a reserved word, so it cannot name {}", token_->text, what));
  }
  if (token_->text.ends_with("__")) throw Error(token_->span, "names that end in '__' are reserved");
  return take();
}

void Parser::fail_expecting(std::string_view expected) const {
  if (token_->kind != TokenKind::End) {
    throw Error(token_->span, fmt::format("expected {}, but found '{}'", expected, token_->text));
  }
  throw Error(end_of(token_[-1].span), fmt::format("expected {}, but the file ends here", expected));
}

}  // namespace stanchion::stan
