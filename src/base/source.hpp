// Program text and places in it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace stanchion {

struct SourceFile {
  std::string path;
  std::string text;
};

// Bytes [begin, end) of a file that outlives the span.
struct SourceSpan {
  const SourceFile* file = nullptr;
  uint32_t begin = 0;
  uint32_t end = 0;
};

// Counted from 1; 0 for a span without a file.
int line_of(SourceSpan span);

// "path:line:column: severity: message", then the line and a caret under the span.
std::string describe(SourceSpan span, std::string_view severity, std::string_view message);

}  // namespace stanchion
