// From text to tokens.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>
#include <vector>

#include "stan/ast.hpp"
#include "stan/notes.hpp"

namespace stanchion::stan {

enum class TokenKind : uint8_t { Word, Int, Real, Imaginary, String, Symbol, Comment, Include, End };

// What the parser found an ambiguous token to be. The formatter lays tokens out by it.
enum class Role : uint8_t {
  None,
  Infix,       // An operator between two operands, including those of ?: and assignments.
  Prefix,      // -x
  Member,      // The .1 of x.1
  Suffix,      // A bracket that follows a name or an operand: f(x), x[i]
  Constraint,  // The < and > of a declaration.
  Block,       // A brace around statements.
  Arrow,       // Either half of the removed <-
};

struct Token {
  TokenKind kind = TokenKind::End;
  Role role = Role::None;
  int level = -1;         // Of indentation, if the token starts a line.
  std::string_view text;  // A string has its quotes, and an Include is the whole directive.
  SourceSpan span;
};

inline bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

SourceFile read_source(const std::filesystem::path& path);

// All the tokens of a text, with its comments and #include directives, and then End.
std::vector<Token> tokenize(SourceSpan source);

// The tokens that the parser sees of the program's first file: no comments, and each #include replaced by its file,
// which is added to the program.
std::vector<Token> preprocess(Program& program, const std::vector<std::filesystem::path>& include_paths, Notes& notes);

}  // namespace stanchion::stan
