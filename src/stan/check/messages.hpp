// The wording of the checker's errors.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "stan/ast.hpp"

namespace stanchion::stan {

// An error with more lines under its excerpt. Each starts with a line break.
class DetailedError : public Error {
 public:
  DetailedError(SourceSpan span, std::string_view message, const std::string& details)
      : Error(span, message), whole_(Error::what() + details) {}

  const char* what() const noexcept override { return whole_.c_str(); }

 private:
  std::string whole_;
};

std::string_view block_name(BlockKind block);

// "(real, array[] int)"
std::string type_list(std::span<const Type> types);

// "real f(data real x, reals y)"
std::string signature(const FunctionDefinition& function);

// "; did you mean 'x'?" for the closest of the names, if one is close enough to be a slip.
std::string suggestion(std::string_view name, std::span<const std::string_view> names);

// Lines that show the candidates nearest to the arguments, and why the first does not fit.
std::string nearest_signatures(std::span<const FunctionDefinition* const> candidates, std::span<const Type> arguments);

}  // namespace stanchion::stan
