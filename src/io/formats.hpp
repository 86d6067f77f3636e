// The readers behind data.hpp.
#pragma once

#include "io/data.hpp"
#include "io/text_input.hpp"

namespace stanchion::io {

inline constexpr std::string_view kMissingValueAdvice =
    "Stan has no missing values: leave those cases out, or make the values parameters";
inline constexpr std::string_view kGivenTwice = "is given twice: keep only one";

// An object of variables.
Data parse_json(TextInput& input);

// A file that is one value, called `name` in messages.
Array parse_json_value(TextInput& input, const std::string& name);

Data parse_rdump(TextInput& input);

}  // namespace stanchion::io
