#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/system.hpp"
#include "stan/parse/lexer.hpp"

namespace stanchion::stan {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLongestProgram = size_t{16} << 20;  // With each included file, as often as it is included.
constexpr size_t kDeepestInclude = 100;
constexpr size_t kMostIncludes = 10'000;

std::string_view included_name(const Token& directive) {
  std::string_view name = directive.text.substr(std::string_view("#include").size());
  name.remove_prefix(name.find_first_not_of(" \t\n\v\f\r"));
  return name.find_first_of("\"'<") == 0 ? name.substr(1, name.size() - 2) : name;
}

class Preprocessor {
 public:
  Preprocessor(Program& program, const std::vector<fs::path>& include_paths, Notes& notes)
      : program_(program), include_paths_(include_paths), notes_(notes) {}

  std::vector<Token> run() && {
    expand(*program_.files.front());
    return std::move(tokens_);
  }

 private:
  void expand(SourceFile& file) {
    if (file.text.starts_with("\xEF\xBB\xBF")) file.text.erase(0, 3);
    if (file.text.starts_with("\xFF\xFE") || file.text.starts_with("\xFE\xFF")) {
      throw Error(fmt::format("{} is encoded as UTF-16; save it as UTF-8", file.path));
    }
    if ((length_ += file.text.size()) > kLongestProgram) {
      throw Error(fmt::format("with {}, the program is longer than {} MiB", file.path, kLongestProgram >> 20));
    }
    open_.emplace_back(file.path);
    for (const Token& token : tokenize({&file, 0, static_cast<uint32_t>(file.text.size())})) {
      if (token.kind == TokenKind::Include) {
        if (open_.size() > kDeepestInclude) {
          throw Error(token.span, fmt::format("includes are nested more than {} deep", kDeepestInclude));
        }
        if (included_ == kMostIncludes) {
          throw Error(token.span, fmt::format("the program has more than {} includes", kMostIncludes));
        }
        if (++included_ == program_.files.size()) {
          program_.files.push_back(std::make_unique<SourceFile>(read_source(locate(token))));
        }
        expand(*program_.files[included_]);
      } else if (token.kind == TokenKind::Comment) {
        if (!token.text.starts_with('#')) continue;
        const SourceSpan hash{&file, token.span.begin, token.span.begin + 1};
        notes_.removed("#", hash, "comments that start with '#' were removed from Stan; write '//'", {{hash, "//"}});
      } else if (token.kind != TokenKind::End || open_.size() == 1) {
        tokens_.push_back(token);
      }
    }
    open_.pop_back();
  }

  fs::path locate(const Token& directive) const {
    std::vector<fs::path> folders = include_paths_;
    for (const fs::path& folder : {open_.front().parent_path(), open_.back().parent_path()}) {
      if (std::ranges::find(folders, folder) == folders.end()) folders.push_back(folder);
    }
    const std::string_view name = included_name(directive);
    std::string searched;
    for (const fs::path& folder : folders) {
      // RStan's packages write /folder/file.stan for a path inside the include folder.
      for (const fs::path& path : {folder / fs::path(name).relative_path(), folder / name}) {
        std::error_code ignored;
        if (!fs::is_regular_file(path, ignored)) continue;
        if (std::ranges::any_of(open_, [&](const fs::path& open) { return fs::equivalent(open, path, ignored); })) {
          throw Error(directive.span, fmt::format("'{}' includes itself", name));
        }
        return path;
      }
      searched += (searched.empty() ? "" : ", ") + (folder.empty() ? "." : folder.string());
    }
    throw Error(directive.span, fmt::format("cannot find the included file '{}' in {}", name, searched));
  }

  Program& program_;
  const std::vector<fs::path>& include_paths_;
  Notes& notes_;
  std::vector<fs::path> open_;
  std::vector<Token> tokens_;
  size_t length_ = 0;
  size_t included_ = 0;  // A program that comes with its included files needs none from the disk.
};

}  // namespace

SourceFile read_source(const fs::path& path) {
  constexpr size_t kBlock = size_t{1} << 14;
  File file(path, File::Mode::kRead);
  std::string text;
  for (size_t size = 0; size == text.size();) {
    if (size > kLongestProgram)
      throw Error(fmt::format("{} is longer than {} MiB", path.string(), kLongestProgram >> 20));
    text.resize(size + kBlock);
    const size_t count = file.read(text.data() + size, kBlock);
    text.resize(size + count);
    size += kBlock;
  }
  return {path.string(), std::move(text)};
}

std::vector<Token> preprocess(Program& program, const std::vector<fs::path>& include_paths, Notes& notes) {
  return Preprocessor(program, include_paths, notes).run();
}

}  // namespace stanchion::stan
