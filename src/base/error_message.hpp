#pragma once

#include <exception>
#include <string>

namespace stanchion {

// What the user is told of any exception that ends a run.
std::string message_of(const std::exception& error);

}  // namespace stanchion
