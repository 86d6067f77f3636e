// Where the numbers of a block's variable stand in a flat array: the unconstrained point, or a row of draws.
#pragma once

#include "stan/lower/value.hpp"

namespace stanchion::stan::lower {

struct Layout {
  Type type;
  std::vector<int64_t> dims;  // Without those of the arrays around it, and without a complex number's 2.
  std::vector<Layout> members;

  int64_t size() const;
};

enum class Order : uint8_t {
  Point,  // The last index of an array runs fastest, unless it is an array of tuples.
  Draw,   // The first index runs fastest.
};

// The layout of the unconstrained numbers from which a variable is made.
Layout free_layout(const SizedType& declared, Layout constrained, const std::string& name, SourceSpan span);

// Reads and writes the variable in the function's argument, from `offset` on.
Value flat_view(ir::Builder& b, const Layout& layout, Order order, int argument, int64_t offset,
                const std::string& name);

// Appends CmdStan's name for each number, and whether it is an int.
void name_columns(const Layout& layout, const std::string& name, std::vector<std::string>& names,
                  std::vector<bool>& is_int, Order order = Order::Draw);

}  // namespace stanchion::stan::lower
