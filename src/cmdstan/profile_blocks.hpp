// Which of a program's profile blocks a place in its source belongs to.
#pragma once

#include <string>
#include <vector>

#include "stan/ast.hpp"

namespace stanchion::cmdstan {

// Blocks with the same name count as one. It keeps only spans, so the program may be moved.
class ProfileBlocks {
 public:
  explicit ProfileBlocks(const stan::Program& program);

  // In alphabetical order.
  const std::vector<std::string>& names() const { return names_; }

  // The part of the work at `place` that is done inside the blocks of this name. A function's work is shared evenly
  // among the places that call it.
  double share(const std::string& name, SourceSpan place) const;

  // Whether a block of this name runs as part of that program block, itself or through a function.
  bool runs_in(const std::string& name, stan::BlockKind kind) const;

 private:
  struct Function {
    SourceSpan span;
    std::vector<SourceSpan> calls;
  };

  double share_within(const std::vector<SourceSpan>& regions, SourceSpan place,
                      std::vector<const Function*>& open) const;
  std::vector<SourceSpan> regions_of(const std::string& name) const;

  std::vector<std::string> names_;
  std::vector<std::pair<std::string, SourceSpan>> blocks_;
  std::vector<Function> functions_;
  std::array<std::vector<SourceSpan>, 6> statements_;  // Of each program block.
};

}  // namespace stanchion::cmdstan
