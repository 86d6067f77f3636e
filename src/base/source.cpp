#include "base/source.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace stanchion {
namespace {

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) != 0x80; }

}  // namespace

int line_of(SourceSpan span) {
  if (!span.file) return 0;
  return 1 + static_cast<int>(std::ranges::count(std::string_view(span.file->text).substr(0, span.begin), '\n'));
}

std::string describe(SourceSpan span, std::string_view severity, std::string_view message) {
  if (!span.file) return fmt::format("{}: {}", severity, message);
  const std::string_view text = span.file->text;
  const size_t begin = std::min<size_t>(span.begin, text.size());
  const size_t line_begin = text.substr(0, begin).rfind('\n') + 1;
  const size_t line_end = std::min(text.find_first_of("\r\n", begin), text.size());
  std::string indent;
  for (const char byte : text.substr(line_begin, begin - line_begin)) {
    if (starts_character(byte)) indent += byte == '\t' ? '\t' : ' ';
  }
  const size_t end = std::clamp<size_t>(span.end, begin, line_end);
  const auto width = std::max<ptrdiff_t>(1, std::ranges::count_if(text.substr(begin, end - begin), starts_character));
  const int line = line_of(span);
  return fmt::format("{}:{}:{}: {}: {}\n{:>5} | {}\n      | {}^{}", span.file->path, line, indent.size() + 1, severity,
                     message, line, text.substr(line_begin, line_end - line_begin), indent,
                     std::string(width - 1, '~'));
}

}  // namespace stanchion
