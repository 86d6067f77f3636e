#include "io/json_text.hpp"

#include <fmt/core.h>

#include <cmath>

namespace stanchion::io {

std::string json_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    const bool special = c == '"' || c == '\\' || static_cast<unsigned char>(c) < ' ';
    quoted += special ? fmt::format("\\u{:04x}", static_cast<int>(c)) : std::string(1, c);
  }
  return quoted + '"';
}

std::string json_number(double value) {
  if (std::isfinite(value)) return fmt::format("{}", value);
  if (std::isnan(value)) return "NaN";
  return value > 0 ? "Infinity" : "-Infinity";
}

std::string json_list(std::span<const double> values) {
  std::string text = "[";
  for (const double value : values) text.append(text.size() > 1 ? ", " : "").append(json_number(value));
  return text + ']';
}

}  // namespace stanchion::io
