#include "stan/format.hpp"

#include <algorithm>
#include <tuple>

#include "stan/format/canonical.hpp"
#include "stan/format/layout.hpp"
#include "stan/frontend.hpp"
#include "stan/parse/parser.hpp"

namespace stanchion::stan {
namespace {

std::string comments_in(SourceSpan span) {
  std::string comments;
  for (const Token& token : tokenize(span)) {
    if (token.kind != TokenKind::Comment) continue;
    comments.append(" ").append(token.text).append(token.text.starts_with("/*") ? " " : "\n");
  }
  return comments;
}

// An edit inside the text of another is left for the next round.
std::string edited(const SourceFile& file, std::vector<Edit> edits, bool keep_comments) {
  const auto key = [](const Edit& edit) { return std::tie(edit.span.begin, edit.span.end, edit.text); };
  std::ranges::sort(edits, {}, key);
  edits.erase(std::ranges::unique(edits, {}, key).begin(), edits.end());
  std::string text;
  size_t copied = 0;
  for (const Edit& edit : edits) {
    if (edit.span.begin < copied) continue;
    text.append(file.text, copied, edit.span.begin - copied).append(edit.text);
    if (keep_comments && edit.text != "//") text += comments_in(edit.span);
    copied = edit.span.end;
  }
  return text.append(file.text, copied);
}

SourceFile modernised(SourceFile file, const FormatOptions& options) {
  while (true) {
    Program program = load_program(file, options.include_paths, Bodies::kOptional);
    const SourceFile& main = *program.files.front();
    std::erase_if(program.edits, [&](const Edit& edit) { return edit.span.file != &main; });
    std::string text = edited(main, std::move(program.edits), true);
    if (text == file.text) return file;
    file.text = std::move(text);
  }
}

std::vector<Token> parse(SourceFile file, const FormatOptions& options, Program& program) {
  program.files.push_back(std::make_unique<SourceFile>(std::move(file)));
  Notes notes(program);
  std::vector<Token> tokens = preprocess(program, options.include_paths, notes);
  parse_program(tokens, program, notes);
  return tokens;
}

void rewrite(SourceFile& file, const FormatOptions& options, std::vector<Edit> (*find_edits)(const Program&)) {
  Program program;
  parse(file, options, program);
  file.text = edited(*program.files.front(), find_edits(program), false);
}

std::string with_carriage_returns(std::string_view text) {
  std::string result;
  for (const char c : text) {
    if (c == '\n') result += '\r';
    result += c;
  }
  return result;
}

}  // namespace

std::string format_program(SourceFile file, const FormatOptions& options) {
  const size_t first_break = file.text.find_first_of("\r\n");
  const bool crlf = first_break != std::string::npos && file.text.compare(first_break, 2, "\r\n") == 0;
  if (options.inline_includes) rewrite(file, options, inclusions);
  if (options.modernise) file = modernised(std::move(file), options);
  if (options.add_braces) rewrite(file, options, missing_braces);
  if (options.drop_parentheses) rewrite(file, options, spare_parentheses);
  if (options.drop_comments) rewrite(file, options, comments);

  Program program;
  std::vector<Token> parsed = parse(std::move(file), options, program);
  const SourceFile& main = *program.files.front();
  std::erase_if(parsed, [&](const Token& token) { return token.span.file != &main; });

  std::vector<Token> tokens = tokenize({&main, 0, static_cast<uint32_t>(main.text.size())});
  auto next = parsed.begin();
  for (Token& token : tokens) {
    if (token.kind != TokenKind::Comment && token.kind != TokenKind::Include) token = *next++;
  }
  const std::string text = lay_out(tokens, options.width);
  return crlf ? with_carriage_returns(text) : text;
}

}  // namespace stanchion::stan
