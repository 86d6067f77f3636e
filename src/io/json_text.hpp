// Values as JSON text.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace stanchion::io {

// With its quotes.
std::string json_string(std::string_view text);

// What is not finite is NaN, Infinity or -Infinity, which Stan's readers take.
std::string json_number(double value);
std::string json_list(std::span<const double> values);

}  // namespace stanchion::io
