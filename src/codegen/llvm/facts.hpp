// The only questions that code generation may ask about ranges. Ranges come from the data, and are not part of a
// function's text, so the answers go into the key of cached code.
#pragma once

#include <functional>
#include <string>

#include "ir/ir.hpp"

namespace stanchion::codegen::llvm {

bool fits_32_bits(const ir::Node* integer);
bool is_non_negative(const ir::Node* integer);

// Bounds on a loop's count or an Alloc's dimension. Exact for a constant; otherwise rounded outwards, so that similar
// data share code.
struct Extent {
  int64_t least = 0;
  int64_t most = 0;
};
Extent extent_of(const ir::Node* count);

// Every node in program order, except Reverse and what is in it.
void walk_executed(const ir::Block& block, const std::function<void(const ir::Node*)>& visit);

// The function and all that it reaches through Call, callers first, in an order that follows from their text.
std::vector<const ir::Function*> with_callees(const ir::Function& function);

// The text of the function and its callees, and every answer to the above.
std::string fingerprint(const ir::Function& function);

}  // namespace stanchion::codegen::llvm
