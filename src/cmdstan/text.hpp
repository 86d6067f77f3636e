// Small operations on the text of arguments.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stanchion::cmdstan {

std::string_view trimmed(std::string_view text);

// Leaves out empty pieces.
std::vector<std::string> split(std::string_view text, char separator);

std::string replaced(std::string text, std::string_view from, std::string_view to);

// Nothing unless the whole text is a finite number.
std::optional<double> parse_number(std::string_view text);

}  // namespace stanchion::cmdstan
