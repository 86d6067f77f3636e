// One of a program's own functions, compiled once for arguments of any size.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "io/data.hpp"
#include "model/binding.hpp"
#include "model/execution.hpp"
#include "stan/ast.hpp"

namespace stanchion::model {

// Values pass as in io::Data: a tuple is its members in order, and a complex number a last dimension of size 2.
class Function {
 public:
  // The program must outlive this. Throws Error.
  Function(const stan::Program& program, const stan::FunctionDefinition& definition, const Externals& externals = {});
  ~Function();

  // From any thread. Throws Error if the arguments do not fit, or the function rejects them or fails.
  std::vector<io::Array> call(std::span<const io::Array> arguments, Random random,
                              std::function<void(std::string_view line)> print) const;

 private:
  const stan::FunctionDefinition& definition_;
  ir::HostFunctions host_;
  Lowered lowered_;
  std::unique_ptr<ir::Module> optimized_;
  std::unique_ptr<ir::Executable> executable_;
};

}  // namespace stanchion::model
