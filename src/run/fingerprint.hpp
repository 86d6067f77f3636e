// Short hashes, by which a checkpoint knows its inputs and itself.
#pragma once

#include <cstdint>
#include <string_view>

#include "io/data.hpp"
#include "stan/ast.hpp"

namespace stanchion::run {

// `before` is the fingerprint of whatever came earlier.
uint64_t fingerprint(std::string_view bytes, uint64_t before = 0);

// Of the values, however the file spelled or ordered them.
uint64_t fingerprint(const io::Data& data, uint64_t before = 0);

// Of the text, with the files that it includes.
uint64_t fingerprint(const stan::Program& program);

}  // namespace stanchion::run
