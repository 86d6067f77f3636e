// Remarks on a program that is accepted.
#pragma once

#include <initializer_list>
#include <set>
#include <string>
#include <string_view>

#include "stan/ast.hpp"

namespace stanchion::stan {

class Notes {
 public:
  explicit Notes(Program& program) : program_(program) {}

  // Only the first use of each kind of removed spelling gets a note; all get their edits.
  void removed(const std::string& kind, SourceSpan span, std::string_view message, std::initializer_list<Edit> edits) {
    if (kinds_.insert(kind).second) program_.notes.push_back(describe(span, "note", message));
    program_.edits.insert(program_.edits.end(), edits);
  }

  void warn(SourceSpan span, std::string_view message) { program_.notes.push_back(describe(span, "warning", message)); }

 private:
  Program& program_;
  std::set<std::string> kinds_;
};

inline std::string_view text_of(SourceSpan span) {
  return std::string_view(span.file->text).substr(span.begin, span.end - span.begin);
}

// An #include can put the two in different files; the first then stands for both.
inline SourceSpan join(SourceSpan first, SourceSpan last) {
  return first.file == last.file && first.begin <= last.end ? SourceSpan{first.file, first.begin, last.end} : first;
}

inline SourceSpan start_of(SourceSpan span) { return {span.file, span.begin, span.begin}; }
inline SourceSpan end_of(SourceSpan span) { return {span.file, span.end, span.end}; }
inline SourceSpan between(SourceSpan before, SourceSpan after) { return join(end_of(before), start_of(after)); }

}  // namespace stanchion::stan
