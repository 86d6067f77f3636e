#include "stan/frontend.hpp"

#include <span>

#include "stan/check/checker.hpp"
#include "stan/parse/parser.hpp"

namespace stanchion::stan {
namespace {

Program load(std::span<SourceFile> files, const std::vector<std::filesystem::path>& include_paths) {
  Program program;
  for (SourceFile& file : files) program.files.push_back(std::make_unique<SourceFile>(std::move(file)));
  Notes notes(program);
  std::vector<Token> tokens = preprocess(program, include_paths, notes);
  parse_program(tokens, program, notes);
  check_program(program, notes);
  return program;
}

}  // namespace

Program load_program(const std::filesystem::path& path, const std::vector<std::filesystem::path>& include_paths) {
  return load_program(read_source(path), include_paths);
}

Program load_program(SourceFile file, const std::vector<std::filesystem::path>& include_paths) {
  return load({&file, 1}, include_paths);
}

Program load_program(std::vector<SourceFile> files) { return load(files, {}); }

}  // namespace stanchion::stan
