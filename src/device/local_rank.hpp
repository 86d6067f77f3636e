// Gives the ranks of one machine a GPU each.
#pragma once

#include <string>
#include <string_view>

#include "device/placement.hpp"

namespace stanchion::device {

// "cpu", "cuda" or "opencl".
std::string kind_of(std::string_view device);

// Request::local_rank's turn among the devices that the request lists, or else among those like the chosen one.
Choice for_local_rank(Choice choice, const Request& request);

}  // namespace stanchion::device
