#include "stan/parse/lexer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"

namespace stanchion::stan {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

class Lexer {
 public:
  explicit Lexer(SourceSpan source)
      : file_(source.file), text_(source.file->text.data(), source.end), begin_(source.begin), end_(source.begin) {}

  Token next() {
    while (is_space(peek())) ++end_;
    begin_ = end_;
    const TokenKind kind = scan();
    return {.kind = kind, .text = text_.substr(begin_, end_ - begin_), .span = span()};
  }

 private:
  char peek(size_t ahead = 0) const { return end_ + ahead < text_.size() ? text_[end_ + ahead] : '\0'; }
  bool at(std::string_view prefix) const { return text_.substr(end_).starts_with(prefix); }
  SourceSpan span() const { return {file_, static_cast<uint32_t>(begin_), static_cast<uint32_t>(end_)}; }
  void skip_until(std::string_view stops) { end_ = std::min(text_.find_first_of(stops, end_), text_.size()); }

  TokenKind scan() {
    if (end_ == text_.size()) return TokenKind::End;
    const char first = peek();
    if (is_digit(first) || (first == '.' && is_digit(peek(1)))) return number();
    if (is_word_character(first) && first != '_') {
      while (is_word_character(peek())) ++end_;
      return TokenKind::Word;
    }
    if (first == '"') return quoted('"', "string", TokenKind::String);
    if (at("#include") && !is_word_character(peek(8))) return include();
    if (first == '#' || at("//")) {
      skip_until("\r\n");
      return TokenKind::Comment;
    }
    if (at("/*")) {
      const size_t close = text_.find("*/", end_ += 2);
      if (close == std::string_view::npos) throw Error(span(), "this comment has no closing '*/'");
      end_ = close + 2;
      return TokenKind::Comment;
    }
    end_ += symbol_length();
    if (end_ == begin_) invalid_character();
    return TokenKind::Symbol;
  }

  size_t symbol_length() const {
    switch (peek()) {
      case '.': return peek(1) == '^' ? 2 : peek(1) != '*' && peek(1) != '/' ? 0 : peek(2) == '=' ? 3 : 2;
      case '%': return at("%/%") ? 3 : 1;
      case '&': return peek(1) == '&' ? 2 : 0;
      case '|': return peek(1) == '|' ? 2 : 1;
      default: break;
    }
    if (std::string_view("(){}[],;:?'^~\\@").find(peek()) != std::string_view::npos) return 1;
    if (std::string_view("+-*/<>=!").find(peek()) != std::string_view::npos) return peek(1) == '=' ? 2 : 1;
    return 0;
  }

  void digits() {
    while (is_digit(peek()) || (peek() == '_' && is_digit(peek(1)) && is_digit(text_[end_ - 1]))) ++end_;
  }

  TokenKind number() {
    if (at("0x")) {
      while (is_word_character(peek())) ++end_;
      return TokenKind::Int;
    }
    TokenKind kind = TokenKind::Int;
    digits();
    if (peek() == '.') {
      kind = TokenKind::Real;
      ++end_;
      digits();
    }
    if (const size_t sign = peek(1) == '+' || peek(1) == '-';
        (peek() == 'e' || peek() == 'E') && is_digit(peek(1 + sign))) {
      kind = TokenKind::Real;
      end_ += 1 + sign;
      digits();
    }
    if (peek() != 'i') return kind;
    ++end_;
    return TokenKind::Imaginary;
  }

  TokenKind quoted(char close, std::string_view what, TokenKind kind) {
    ++end_;
    skip_until(std::string{close, '\r', '\n'});
    if (peek() != close) throw Error(span(), fmt::format("this {} has no closing {} on its line", what, close));
    ++end_;
    return kind;
  }

  TokenKind include() {
    end_ += std::string_view("#include").size();
    const SourceSpan directive = span();
    while (is_space(peek())) ++end_;
    if (end_ == text_.size()) throw Error(directive, "expected a file name after #include");
    if (peek() == '"' || peek() == '\'') return quoted(peek(), "file name", TokenKind::Include);
    if (peek() == '<') return quoted('>', "file name", TokenKind::Include);
    skip_until(" \t\r\n");
    return TokenKind::Include;
  }

  [[noreturn]] void invalid_character() {
    const auto byte = static_cast<unsigned char>(text_[end_++]);
    if (byte == '_') throw Error(span(), "a name must start with a letter");
    if (byte == '&') throw Error(span(), "'&' is not an operator; 'and' is written '&&'");
    if (byte == '.') throw Error(span(), "unexpected '.'; a name may have only letters, digits and underscores");
    if (byte > ' ' && byte < 0x7F) throw Error(span(), fmt::format("unexpected character '{}'", text_[begin_]));
    if (byte < 0x80) throw Error(span(), fmt::format("unexpected control character (code {})", byte));
    throw Error(span(), "a character that is not ASCII may appear only in a comment or a string");
  }

  const SourceFile* file_;
  std::string_view text_;
  size_t begin_, end_;
};

}  // namespace

std::vector<Token> tokenize(SourceSpan source) {
  Lexer lexer(source);
  std::vector<Token> tokens;
  tokens.reserve((source.end - source.begin) / 4);
  do {
    tokens.push_back(lexer.next());
  } while (tokens.back().kind != TokenKind::End);
  return tokens;
}

}  // namespace stanchion::stan
