#pragma once

#include <exception>

namespace stanchion::ranks {

// A job has failed, and its message is already on stderr.
class Reported : public std::exception {};

}  // namespace stanchion::ranks
