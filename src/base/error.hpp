// The kinds of failure. what() is the whole message, ready to print.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "base/source.hpp"

namespace stanchion {

// Something that the user can put right: a program, data, an option, a file or a device.
class Error : public std::runtime_error {
 public:
  explicit Error(std::string_view message) : Error(SourceSpan{}, message) {}
  Error(SourceSpan span, std::string_view message) : std::runtime_error(describe(span, "error", message)) {}
};

// A valid program that Stanchion cannot run.
class Limitation : public Error {
 public:
  Limitation(SourceSpan span, const std::string& what) : Error(span, "Stanchion does not support " + what) {}
};

// A bug in Stanchion.
class InternalError : public std::logic_error {
 public:
  explicit InternalError(const std::string& message) : std::logic_error("internal error: " + message) {}
};

}  // namespace stanchion
