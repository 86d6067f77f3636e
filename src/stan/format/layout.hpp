// From tokens back to text.
#pragma once

#include <span>
#include <string>

#include "stan/parse/lexer.hpp"

namespace stanchion::stan {

// Takes all the tokens of one file, with the roles and levels that the parser gave them. Lines end in '\n'.
std::string lay_out(std::span<const Token> tokens, int width);

}  // namespace stanchion::stan
