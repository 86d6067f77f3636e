// From tokens to a syntax tree.
#pragma once

#include <memory>
#include <vector>

#include "stan/ast.hpp"
#include "stan/notes.hpp"
#include "stan/parse/lexer.hpp"

namespace stanchion::stan {

// Fills in the program's functions and blocks, and the tokens' roles. A .stanfunctions file has only functions.
void parse_program(std::vector<Token>& tokens, Program& program, Notes& notes);

// Higher for a binary operator that binds more tightly; 0 for ^, .^ and any other text.
int binary_precedence(std::string_view symbol);

std::unique_ptr<FunctionDefinition> parse_library_function(SourceSpan source);

}  // namespace stanchion::stan
