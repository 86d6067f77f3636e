// A program together with its data, from which IR is made.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "io/data.hpp"
#include "ir/runtime.hpp"
#include "stan/ast.hpp"

namespace stanchion::stan::lower {

struct Layout;

// The function of each module below that is to be run.
inline constexpr const char* kEntry = "main";

class SpecializedProgram {
 public:
  using Receiver = std::function<void(std::span<const ir::Operand>)>;
  // Runs a module's entry, which has no arguments, and passes on what it exports. Throws Error if it fails.
  using Runner = std::function<void(std::unique_ptr<ir::Module>, const Receiver&)>;

  // Reads and checks the data, and runs transformed data. Throws Error.
  SpecializedProgram(Program program, io::Data data, const ir::HostFunctions& host, const Runner& run);
  ~SpecializedProgram();

  size_t unconstrained_size() const;
  const std::vector<std::string>& column_names() const;
  const std::vector<bool>& column_is_int() const;
  size_t columns_before(BlockKind block) const;
  std::vector<std::string> unconstrained_names() const;
  void for_each_output(const std::function<void(const std::string& name, BlockKind, const Layout&)>& visit) const;

  // Argument 0 is the point, and argument 2 gets its log density. Argument 1 is left for the gradient.
  // With `higher_order`, it can be differentiated more than once.
  std::unique_ptr<ir::Module> log_density(bool jacobian = true, bool constants = false,
                                          bool higher_order = false) const;
  // Argument 0 is the point, or else the parameters' columns, and argument 1 gets the columns up to `last`.
  std::unique_ptr<ir::Module> draw(bool from_columns = false, BlockKind last = BlockKind::GeneratedQuantities) const;
  // Argument 0 is a point, in which the parameters that have values are overwritten. Throws Error.
  std::unique_ptr<ir::Module> unconstrain(io::Data values, bool require_all = false) const;
  // Argument 0 is the parameters' columns, and argument 1 gets the point.
  std::unique_ptr<ir::Module> unconstrain_columns() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace stanchion::stan::lower
