// The library is only scanned for names at start-up. The functions of a name are parsed when first asked for.
#include <algorithm>
#include <cstring>
#include <filesystem>
#include <mutex>
#include <unordered_map>

#include "base/error.hpp"
#include "base/system.hpp"
#include "stan/embedded_library.hpp"
#include "stan/names.hpp"
#include "stan/overloads.hpp"
#include "stan/parse/lexer.hpp"
#include "stan/parse/parser.hpp"

namespace stanchion::stan {
namespace {

std::vector<SourceFile> library_files() {
  std::vector<SourceFile> files;
  if (const auto folder = environment("STANCHION_LIBRARY_DIR")) {
    if (!std::filesystem::is_directory(*folder)) throw Error("STANCHION_LIBRARY_DIR is not a folder");
    for (const auto& entry : std::filesystem::recursive_directory_iterator(*folder)) {
      if (entry.path().extension() == ".stan") files.push_back(read_source(entry.path()));
    }
    std::ranges::sort(files, {}, &SourceFile::path);
    return files;
  }
  for (const EmbeddedFile* file = embedded_library; file->path; ++file) files.push_back({file->path, file->text});
  return files;
}

class Library {
 public:
  Library() : files_(library_files()) {
    for (const SourceFile& file : files_) scan(file);
  }

  std::span<const FunctionDefinition* const> find(std::string_view name) const {
    const auto found = names_.find(name);
    if (found == names_.end()) return {};
    Overloads& overloads = found->second;
    const std::scoped_lock lock(overloads.mutex);
    for (size_t i = overloads.functions.size(); i < overloads.sources.size(); ++i) {
      overloads.owned.push_back(parse_library_function(overloads.sources[i]));
      overloads.functions.push_back(overloads.owned.back().get());
    }
    return overloads.functions;
  }

  std::vector<std::string_view> names() const {
    std::vector<std::string_view> names;
    for (const auto& entry : names_) names.push_back(entry.first);
    std::ranges::sort(names);
    return names;
  }

 private:
  struct Overloads {
    std::vector<SourceSpan> sources;
    std::mutex mutex;
    std::vector<std::unique_ptr<FunctionDefinition>> owned;
    std::vector<const FunctionDefinition*> functions;
  };

  // A definition ends with a brace or semicolon outside all brackets, and its name comes before its last
  // parenthesis outside them.
  void scan(const SourceFile& file) {
    const std::string_view text = file.text;
    const auto span = [&](size_t begin, size_t end) {
      return SourceSpan{&file, static_cast<uint32_t>(begin), static_cast<uint32_t>(end)};
    };
    size_t begin = 0;
    std::string_view name;
    int parentheses = 0;
    int braces = 0;
    for (size_t i = 0; i < text.size(); ++i) {
      // Every process scans the whole library, and in a body only the braces matter.
      i += std::strcspn(file.text.c_str() + i, braces > 0 ? "{}/\"" : "{}/\"();");
      switch (file.text[i]) {
        case '/':
          if (text.substr(i, 2) == "//")
            i = std::min(text.find('\n', i), text.size());
          else if (text.substr(i, 2) == "/*")
            i = std::min(text.find("*/", i + 2), text.size()) + 1;
          break;
        case '"': i = std::min(text.find('"', i + 1), text.size()); break;
        case '(':
          if (parentheses++ == 0) name = word_before(text, i);
          break;
        case '{': ++braces; break;
        case ')': --parentheses; break;
        case '}': --braces; [[fallthrough]];
        case ';':
          if (parentheses != 0 || braces != 0) break;
          names_[name].sources.push_back(span(begin, i + 1));
          begin = i + 1;
          break;
        default: break;
      }
    }
    // The parser reports the unbalanced bracket.
    if (parentheses != 0 || braces != 0) parse_library_function(span(begin, text.size()));
  }

  static std::string_view word_before(std::string_view text, size_t end) {
    while (end > 0 && !is_word_character(text[end - 1])) --end;
    size_t begin = end;
    while (begin > 0 && is_word_character(text[begin - 1])) --begin;
    return text.substr(begin, end - begin);
  }

  std::vector<SourceFile> files_;
  mutable std::unordered_map<std::string_view, Overloads> names_;
};

const Library& library() {
  static const Library instance;
  return instance;
}

}  // namespace

std::span<const FunctionDefinition* const> library_functions(std::string_view name) {
  return is_unnormalised(name) ? library().find(defined_name(name)) : library().find(name);
}

std::vector<std::string_view> library_names() { return library().names(); }

}  // namespace stanchion::stan
