// Edits that change how a program is written, and not what it means. They cover the program's first file.
#pragma once

#include "stan/ast.hpp"

namespace stanchion::stan {

// Braces round the body of every branch and loop.
std::vector<Edit> missing_braces(const Program& program);

// All parentheses but one pair round an operation that is itself an operand, a bound or indexed.
std::vector<Edit> spare_parentheses(const Program& program);

std::vector<Edit> comments(const Program& program);

// Each #include, with the whole of its text.
std::vector<Edit> inclusions(const Program& program);

}  // namespace stanchion::stan
