#include "stan/format/layout.hpp"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "stan/parse/parser.hpp"

namespace stanchion::stan {
namespace {

constexpr int indent_step = 2;
constexpr int hanging_indent = 4;
constexpr int never = std::numeric_limits<int>::max();

struct Remark {
  const Token* token;  // A comment or an #include.
  bool after_blank_line;
};

// A token of code with the remarks around it.
struct Piece {
  const Token* token = nullptr;
  std::vector<Remark> above;
  std::vector<const Token*> beside;
  bool after_blank_line = false;
  bool spaced = false;
  int looseness = never;  // Of a line break before it: a line is broken at the lowest first.

  bool ends_line() const { return !beside.empty() && !beside.back()->text.starts_with("/*"); }
};

bool opens(const Token& token) {
  return token.text == "(" || token.text == "[" || (token.text == "{" && token.role != Role::Block) ||
         (token.text == "<" && token.role == Role::Constraint);
}

bool closes(const Token& token) {
  return token.text == ")" || token.text == "]" || (token.text == "}" && token.role != Role::Block) ||
         (token.text == ">" && token.role == Role::Constraint);
}

// The ':' of a range and the '=' of a bound.
bool is_tight(const Token& token) { return token.role == Role::None && (token.text == ":" || token.text == "="); }

bool has_space(const Token& before_previous, const Token& previous, const Token& token) {
  if (previous.text == ",") {
    const bool only_commas = before_previous.text == "[" || before_previous.text == ",";
    return token.text != ")" && !(only_commas && (token.text == "," || token.text == "]"));
  }
  if (token.text == "," || token.text == ";" || token.text == "'" || closes(token) || is_tight(token)) return false;
  if (token.role == Role::Suffix || token.role == Role::Member || token.role == Role::Constraint) return false;
  if (previous.role == Role::Arrow && token.role == Role::Arrow) return false;
  return !opens(previous) && !is_tight(previous) && previous.role != Role::Prefix;
}

constexpr int assignment_looseness = 1;

int looseness(const Token& previous, const Token& token) {
  if (closes(token) || token.text == ",") return never;
  if (previous.text == "," || previous.text == "|") return 0;
  const bool assigns = previous.role == Role::Infix && (previous.text == "~" || previous.text.ends_with('=')) &&
                       binary_precedence(previous.text) == 0;
  if (assigns || (previous.role == Role::Arrow && previous.text == "-")) return assignment_looseness;
  if (token.role != Role::Infix) return never;
  if (token.text == "?" || token.text == ":") return 2;
  const int precedence = binary_precedence(token.text);
  return precedence > 0 ? 2 + precedence : never;
}

std::vector<Piece> gather(std::span<const Token> tokens) {
  std::vector<Piece> pieces;
  Piece next;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    const auto breaks = i == 0 ? 0 : std::ranges::count(text_of(between(tokens[i - 1].span, token.span)), '\n');
    const bool beside = breaks == 0 && !pieces.empty() && next.above.empty() && !pieces.back().ends_line();
    if (token.kind == TokenKind::Comment && beside) {
      pieces.back().beside.push_back(&token);
    } else if (token.kind == TokenKind::Comment || token.kind == TokenKind::Include) {
      next.above.push_back({&token, breaks > 1});
    } else {
      next.token = &token;
      next.after_blank_line = breaks > 1;
      if (!pieces.empty()) {
        const Token& previous = *pieces.back().token;
        next.spaced = has_space(*pieces[pieces.size() - std::min<size_t>(2, pieces.size())].token, previous, token);
        next.looseness = looseness(previous, token);
      }
      pieces.push_back(std::exchange(next, {}));
    }
  }
  return pieces;
}

std::string_view trimmed_right(std::string_view text) { return text.substr(0, text.find_last_not_of(" \t\r") + 1); }

class Layout {
 public:
  Layout(std::span<const Token> tokens, int width) : pieces_(gather(tokens)), width_(width) {}

  std::string run() && {
    int level = 0;
    for (size_t begin = 0, end = 0; begin < pieces_.size(); begin = end) {
      for (end = begin + 1; end < pieces_.size() && !starts_line(end);) ++end;
      const Piece& first = pieces_[begin];
      if (first.token->level >= 0 || first.token->kind == TokenKind::End) level = std::max(0, first.token->level);
      const int margin = level * indent_step;
      const bool closes_block = first.token->text == "}";
      bool may_be_blank = begin > 0 && pieces_[begin - 1].token->text != "{";
      for (const Remark& remark : first.above) {
        new_line(margin + (closes_block ? indent_step : 0), may_be_blank && remark.after_blank_line);
        write_remark(*remark.token);
        may_be_blank = true;
      }
      new_line(margin, may_be_blank && first.after_blank_line && !closes_block && first.token->kind != TokenKind::End);
      line_begin_ = begin;
      range(begin, end, margin + hanging_indent, 0);
    }
    return std::move(text_);
  }

 private:
  bool starts_line(size_t i) const {
    const Token& token = *pieces_[i].token;
    if (token.level >= 0 || token.kind == TokenKind::End) return true;
    return is_interrupted(i) && (token.role == Role::Block || token.text == "else");
  }

  bool is_interrupted(size_t i) const { return !pieces_[i].above.empty() || pieces_[i - 1].ends_line(); }
  int column() const { return static_cast<int>(text_.size() - line_start_); }

  // On one line; more than any line has if that cannot be.
  int length(size_t begin, size_t end) const {
    int total = 0;
    for (size_t i = begin; i < end && total <= width_; ++i) {
      if (i > begin && is_interrupted(i)) return width_ + 1;
      total += static_cast<int>(pieces_[i].token->text.size()) + (i > begin && pieces_[i].spaced);
    }
    return total;
  }

  int next_column(size_t i) const { return column() + (!fresh_ && pieces_[i].spaced); }
  bool fits(size_t begin, size_t end, int trail) const {
    return next_column(begin) + length(begin, end) + trail <= width_;
  }

  size_t after_group(size_t i, size_t end) const {
    for (int depth = 0; i < end;) {
      const Token& token = *pieces_[i++].token;
      depth += opens(token) - closes(token);
      if (depth <= 0) break;
    }
    return i;
  }

  // Writes the pieces, leaving room for `trail` characters after them. Further lines start at `indent`.
  void range(size_t begin, size_t end, int indent, int trail) {
    if (fits(begin, end, trail)) {
      for (size_t i = begin; i < end; ++i) write(i, indent);
      return;
    }
    int loosest = never;
    for (size_t i = after_group(begin, end); i < end; i = after_group(i, end))
      loosest = std::min(loosest, pieces_[i].looseness);
    if (loosest == never) return brackets(begin, end, indent, trail);
    for (size_t first = begin, last = begin; first < end; first = last) {
      do {
        last = after_group(last, end);
      } while (last < end && pieces_[last].looseness != loosest);
      const int rest = last == end ? trail : 0;
      const bool moves =
          first > begin && !fits(first, last, rest) &&
          (loosest != assignment_looseness || indent + length(first, last) + rest <= width_ || column() > width_ / 2);
      if (moves && !is_interrupted(first)) new_line(indent, false);
      // What continues a part must not look like the next part.
      const bool hangs = loosest != assignment_looseness && (first == line_begin_ || !is_interrupted(first));
      range(first, last, indent + (hangs ? indent_step : 0), rest);
    }
  }

  // A run without a place to break, except inside its brackets.
  void brackets(size_t begin, size_t end, int indent, int trail) {
    for (size_t i = begin, next = begin; i < end; i = next) {
      next = after_group(i, end);
      write(i, indent);
      if (next == i + 1) continue;
      size_t stop = next;
      while (stop < end && !opens(*pieces_[stop].token)) ++stop;
      const int rest = length(next - 1, stop) + (stop == end ? trail : 1);
      int inner = column();
      if (pieces_[i].ends_line() || (inner > width_ / 2 && inner > indent && !fits(i + 1, next - 1, rest))) {
        inner = std::max(indent, line_indent_ + indent_step);
        if (next > i + 2 && !is_interrupted(i + 1)) new_line(inner, false);
      }
      range(i + 1, next - 1, inner, rest);
      write(next - 1, indent);
    }
  }

  void write(size_t i, int indent) {
    const Piece& piece = pieces_[i];
    if (i != line_begin_ && is_interrupted(i)) {
      for (const Remark& remark : piece.above) {
        new_line(indent, false);
        write_remark(*remark.token);
      }
      new_line(indent, false);
    }
    if (!fresh_ && piece.spaced) text_ += ' ';
    text_ += piece.token->text;
    fresh_ = false;
    for (const Token* comment : piece.beside) {
      text_ += comment->text.starts_with("/*") ? " " : "  ";
      write_remark(*comment);
    }
  }

  // The lines of a comment that stands alone move together.
  void write_remark(const Token& token) {
    const std::string_view before = std::string_view(token.span.file->text).substr(0, token.span.begin);
    const std::string_view lead = before.substr(before.rfind('\n') + 1);
    const bool moves =
        fresh_ && lead.find_first_not_of(" \t") == std::string_view::npos && token.kind == TokenKind::Comment;
    const int indent = column();
    std::string_view rest = token.text;
    for (size_t end = rest.find('\n'); true; end = rest.find('\n')) {
      text_ += trimmed_right(rest.substr(0, end));
      if (end == std::string_view::npos) break;
      rest.remove_prefix(end + 1);
      text_ += '\n';
      line_start_ = text_.size();
      if (!moves || trimmed_right(rest.substr(0, rest.find('\n'))).empty()) continue;
      rest.remove_prefix(std::min(lead.size(), rest.find_first_not_of(" \t")));
      text_.append(indent, ' ');
    }
    fresh_ = false;
  }

  void new_line(int indent, bool blank) {
    if (fresh_) {
      text_.resize(line_start_);
    } else {
      text_.append(blank ? 2 : 1, '\n');
    }
    line_start_ = text_.size();
    line_indent_ = indent;
    text_.append(indent, ' ');
    fresh_ = true;
  }

  const std::vector<Piece> pieces_;
  const int width_;
  std::string text_;
  size_t line_start_ = 0;  // In text_.
  size_t line_begin_ = 0;  // The first piece of the statement, whose remarks are written already.
  int line_indent_ = 0;
  bool fresh_ = true;  // The line has only its indentation.
};

}  // namespace

std::string lay_out(std::span<const Token> tokens, int width) { return Layout(tokens, width).run(); }

}  // namespace stanchion::stan
