#include "stan/frontend.hpp"

#include <span>

#include "base/error.hpp"
#include "stan/check/checker.hpp"
#include "stan/parse/parser.hpp"

namespace stanchion::stan {
namespace {

Program load(std::span<SourceFile> files, const std::vector<std::filesystem::path>& include_paths, Bodies bodies) {
  Program program;
  for (SourceFile& file : files) program.files.push_back(std::make_unique<SourceFile>(std::move(file)));
  Notes notes(program);
  std::vector<Token> tokens = preprocess(program, include_paths, notes);
  parse_program(tokens, program, notes);
  check_program(program, notes);
  for (const auto& function : program.functions) {
    if (!function->body && bodies == Bodies::kRequired)
      throw Error(function->span, "'" + function->name + "' is declared but never defined");
  }
  return program;
}

}  // namespace

Program load_program(const std::filesystem::path& path, const std::vector<std::filesystem::path>& include_paths) {
  return load_program(read_source(path), include_paths);
}

Program load_program(SourceFile file, const std::vector<std::filesystem::path>& include_paths, Bodies bodies) {
  return load({&file, 1}, include_paths, bodies);
}

Program load_program(std::vector<SourceFile> files, Bodies bodies) { return load(files, {}, bodies); }

}  // namespace stanchion::stan
