#include "stan/format/canonical.hpp"

#include <map>
#include <set>

#include "stan/parse/lexer.hpp"
#include "stan/walk.hpp"

namespace stanchion::stan {
namespace {

std::vector<Token> tokens_of(const SourceFile& file) {
  return tokenize({&file, 0, static_cast<uint32_t>(file.text.size())});
}

bool is_operation(const Expr& expr) { return expr.kind >= ExprKind::Operator && expr.kind <= ExprKind::Conditional; }

// The pairs of parentheses that enclose the whole of an expression, from the outside in.
std::vector<std::pair<SourceSpan, SourceSpan>> wrappers(const Expr& expr) {
  if (!text_of(expr.span).starts_with('(')) return {};
  std::vector<Token> tokens = tokenize(expr.span);
  std::erase_if(tokens, [](const Token& token) { return token.kind >= TokenKind::Comment; });
  std::map<size_t, size_t> closing;
  std::vector<size_t> open;
  for (size_t k = 0; k < tokens.size(); ++k) {
    if (tokens[k].text == "(") open.push_back(k);
    if (tokens[k].text != ")" || open.empty()) continue;
    closing[open.back()] = k;
    open.pop_back();
  }
  std::vector<std::pair<SourceSpan, SourceSpan>> pairs;
  for (size_t k = 0; closing.contains(k) && closing[k] == tokens.size() - 1 - k; ++k) {
    pairs.emplace_back(tokens[k].span, tokens[closing[k]].span);
  }
  return pairs;
}

// The files come in the order of their directives, so `next` walks through them.
std::string included_text(const Program& program, size_t& next) {
  const SourceFile& file = *program.files.at(next++);
  std::string text;
  size_t copied = 0;
  for (const Token& token : tokens_of(file)) {
    if (token.kind != TokenKind::Include) continue;
    text.append(file.text, copied, token.span.begin - copied).append(included_text(program, next));
    copied = token.span.end;
  }
  text.append(file.text, copied);
  return text.ends_with('\n') ? text : text + '\n';
}

}  // namespace

std::vector<Edit> missing_braces(const Program& program) {
  std::vector<Edit> edits;
  std::map<uint32_t, std::string> closings;  // Nested bodies may end together.
  const SourceFile* main = program.files.front().get();
  for_each_statement(program, [&](const Stmt& statement) {
    if (statement.kind < StmtKind::If || statement.kind > StmtKind::ForEach) return;
    for (const Stmt& body : statement.body) {
      const bool else_if = body.kind == StmtKind::If && &body != statement.body.data();
      if (body.kind == StmtKind::Block || else_if || body.span.file != main) continue;
      edits.push_back({start_of(body.span), "{ "});
      closings[body.span.end] += " }";
    }
  });
  for (const auto& [end, text] : closings) edits.push_back({{main, end, end}, text});
  return edits;
}

std::vector<Edit> spare_parentheses(const Program& program) {
  std::vector<Edit> edits;
  for_each_statement(program, [&](const Stmt& statement) {
    std::set<const Expr*> operands;
    for_each_expression(statement, [&](const Expr& expr) {
      if (is_operation(expr) || expr.kind == ExprKind::Range) {
        for (const Expr& argument : expr.args) operands.insert(&argument);
      } else if (expr.kind == ExprKind::Index || expr.kind == ExprKind::Member) {
        operands.insert(expr.args.data());
      }
      if (expr.span.file != program.files.front().get()) return;
      // A bound ends at >, and a loop's start at a colon.
      const bool in_type = statement.declared && (statement.exprs.empty() || expr.span.end <= statement.head.begin);
      const bool delimited = in_type || statement.kind == StmtKind::For;
      auto pairs = wrappers(expr);
      const bool needs_one =
          expr.kind == ExprKind::Tuple || (is_operation(expr) && (delimited || operands.contains(&expr)));
      if (needs_one && !pairs.empty()) pairs.pop_back();
      for (const auto& [left, right] : pairs) edits.insert(edits.end(), {{left, " "}, {right, " "}});
    });
  });
  return edits;
}

std::vector<Edit> comments(const Program& program) {
  std::vector<Edit> edits;
  for (const Token& token : tokens_of(*program.files.front())) {
    if (token.kind == TokenKind::Comment) edits.push_back({token.span, " "});
  }
  return edits;
}

std::vector<Edit> inclusions(const Program& program) {
  std::vector<Edit> edits;
  size_t next = 1;
  for (const Token& token : tokens_of(*program.files.front())) {
    if (token.kind == TokenKind::Include) edits.push_back({token.span, included_text(program, next)});
  }
  return edits;
}

}  // namespace stanchion::stan
