#include "base/error_message.hpp"

#include <new>

#include "base/error.hpp"

namespace stanchion {

std::string message_of(const std::exception& error) {
  if (dynamic_cast<const Error*>(&error) || dynamic_cast<const InternalError*>(&error)) return error.what();
  return std::string("error: ") + (dynamic_cast<const std::bad_alloc*>(&error) ? "out of memory" : error.what());
}

}  // namespace stanchion
